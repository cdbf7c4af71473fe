//! Reasoning effort, which older Claude models take as a budget of tokens.

pub const MIN_BUDGET: u32 = 1024;
const BUDGETS: [(&str, u32); 5] = [
    ("minimal", MIN_BUDGET),
    ("low", 4096),
    ("medium", 8192),
    ("high", 16_384),
    ("xhigh", 24_576),
];

pub fn budget(effort: &str) -> Option<u32> {
    BUDGETS
        .iter()
        .find(|(name, _)| *name == effort)
        .map(|(_, budget)| *budget)
}

/// Returns only the three efforts that every reasoning model accepts.
pub const fn of_budget(budget: u32) -> &'static str {
    match budget {
        ..=4096 => "low",
        4097..16_384 => "medium",
        _ => "high",
    }
}

/// From Claude 4.6 on, a model decides for itself how long to think, and takes an effort.
pub fn is_adaptive(model: &str) -> bool {
    let mut numbers = model
        .split(['-', '.'])
        .filter_map(|part| part.parse::<u8>().ok());
    model.starts_with("claude-")
        && (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= (4, 6)
}
