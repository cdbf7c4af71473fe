//! An issuer whose certificate comes from a private authority.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::*;

/// Serves the files in the folder over TLS, with a certificate that `ca.crt` has signed.
async fn tls_server(folder: &Setup) -> (Child, String) {
    let openssl = |line: &str| {
        let mut command = Command::new("openssl");
        command.args(line.split_whitespace()).kill_on_drop(true);
        command.current_dir(folder.path("")).stderr(Stdio::null());
        command
    };
    let new = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    for rest in [
        "-subj /CN=ca -keyout ca.key -out ca.crt",
        "-subj /CN=issuer -CA ca.crt -CAkey ca.key -keyout tls.key -out tls.crt \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let made = openssl(&format!("{new} {rest}")).status().await;
        assert!(made.expect("this test needs openssl").success());
    }
    let mut server = openssl("s_server -HTTP -accept 127.0.0.1:0 -cert tls.crt -key tls.key");
    let mut server = server.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    loop {
        let line = within("openssl to listen", lines.next_line()).await;
        if let Some(address) = line.unwrap().unwrap().strip_prefix("ACCEPT ") {
            return (server, format!("https://{address}"));
        }
    }
}

#[tokio::test]
async fn a_sign_in_trusts_the_providers_ca_file_or_the_one_that_it_is_given() {
    let folder = Setup::bare();
    let (_server, issuer) = tls_server(&folder).await;
    let mut world = World::with("openai", |url, setup| {
        let published = json!({"issuer": issuer, "authorization_endpoint": url}).to_string();
        let head = format!("HTTP/1.0 200 OK\r\ncontent-length: {}", published.len());
        let discovery = ".well-known/openid-configuration";
        folder.write(discovery, format!("{head}\r\n\r\n{published}"));
        setup.write("ca.pem", folder.read("ca.crt"));
        let oauth = json!({"client_id": "operator", "token_url": format!("{url}/token"),
                           "issuer": issuer});
        setup.set("providers.main.oauth", oauth)
    })
    .await;

    world.login(&[]).fails().await.says("certificate");
    for (file, words) in [("absent.pem", "cannot be read"), ("brama.toml", "no PEM")] {
        let output = world.login(&["--ca-file", file]).fails().await;
        output.says(file).says(words);
    }
    world.sign_in("one", &["one", "--ca-file", "ca.pem"]).await;
    world.assert_serves_with("one", "access-1").await;

    (world.gateway).edit(|setup| setup.set("providers.main.ca_file", "ca.pem"));
    assert_eq!(world.sign_in("two", &["two"]).await.0, "added");
}
