//! The names of accounts, providers, clients, aliases and tasks.

pub const NAME_RULE: &str = "a name is 1 to 128 ASCII letters, digits and any of - _ . @ + :";

pub fn is_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.@+:".contains(&byte);
    (1..=128).contains(&name.len()) && name.bytes().all(allowed)
}
