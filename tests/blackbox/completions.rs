//! `brama completions`, which needs no config and no gateway.

use std::process::Command;

use crate::support::*;

#[tokio::test]
async fn each_shell_gets_its_own_script_with_the_commands_and_their_options() {
    for (shell, registration) in [
        ("bash", "complete -F _brama"),
        ("zsh", "#compdef brama"),
        ("fish", "complete -c brama"),
    ] {
        let output = Setup::bare().run(&["completions", shell]).await;
        assert!(output.status.success(), "{}", output.text());
        for words in [registration, "explain", "mcp", "reinstate", "token-budget"] {
            assert!(output.stdout.contains(words), "{shell} lacks `{words}`");
        }
    }
}

#[tokio::test]
async fn bash_completes_a_subcommand_with_the_script() {
    let setup = Setup::bare();
    setup.write(
        "brama.bash",
        setup.run(&["completions", "bash"]).await.stdout,
    );
    let typing = r#"source "$0"; COMP_WORDS=(brama accounts rein); COMP_CWORD=2
        _brama brama rein accounts; echo "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    bash.args(["-c", typing]).arg(setup.path("brama.bash"));
    assert_eq!(Output::of(bash).await.stdout.trim(), "reinstate");
}
