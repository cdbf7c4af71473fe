//! Every secret is made from a name, so tests speak of names and a leak is easy to find.

/// The names of the client key and the admin token.
pub const CLIENT: &str = "client";
pub const ADMIN: &str = "admin";

pub const MASTER_KEY: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

/// Present in every secret and nowhere else.
pub const SECRET_MARK: &str = "Zq7Hush4f9c2e71b8d0wXyZ";

pub fn secret(name: &str) -> String {
    format!("sk-{name}-{SECRET_MARK}")
}

/// The name that `secret` was made from, or the text itself if it is no such secret.
pub fn name_of(secret: &str) -> &str {
    secret
        .strip_prefix("sk-")
        .and_then(|rest| rest.strip_suffix(SECRET_MARK)?.strip_suffix('-'))
        .unwrap_or(secret)
}

#[track_caller]
pub fn assert_absent(needle: &str, place: &str, text: &str) {
    if let Some(line) = text.lines().find(|line| line.contains(needle)) {
        panic!("`{needle}` appears in {place}: {line:.2000}");
    }
}
