//! Rewrites serde's error messages for the person who wrote the input.

/// Removes the quoted value, since it may be a secret in the wrong place.
pub fn without_value(message: &str) -> String {
    let without = |opening: &str, instead: &str| {
        let (before, _) = message.split_once(opening)?;
        let (_, expected) = message.rsplit_once(", expected")?;
        Some(format!("{before}{instead}, expected{expected}"))
    };
    without("unknown variant `", "unknown value")
        .or_else(|| without("string \"", "a string"))
        .unwrap_or_else(|| message.to_owned())
}

/// Removes the value too, and replaces Rust's type names with TOML terms.
pub fn in_toml_terms(message: &str) -> String {
    let message = without_value(message);
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message;
    };
    let expected = match expected {
        "u16" => "a port, without quotes",
        "u32" | "u64" => "a whole number from 0, without quotes",
        "a nonzero u32" => "a whole number from 1, without quotes",
        "a sequence" => r#"a list, such as ["a", "b"]"#,
        table if table == "a map" || table.starts_with("struct ") => {
            "a table, such as [server] or [accounts.NAME]"
        }
        other => other,
    };
    format!("{found}, expected {expected}")
}
