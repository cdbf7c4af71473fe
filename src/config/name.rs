//! The names of accounts, providers, clients, aliases, tasks and selectors.

pub const NAME_RULE: &str = "a name is 1 to 128 ASCII letters, digits and any of - _ . @ + :";

pub const SELECTORS: [&str; 3] = ["best", "any", "any-vision-capable"];

pub fn is_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.@+:".contains(&byte);
    (1..=128).contains(&name.len()) && name.bytes().all(allowed)
}

pub fn is_selector(name: &str) -> bool {
    SELECTORS.contains(&name) || name.starts_with("task:")
}
