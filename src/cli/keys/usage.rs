//! `brama keys usage`.

use std::{io, time::Duration};

use brama_store::UsageRow;
use clap::Args;
use serde_json::{Value, json};

use crate::cli::{
    CliError, Options, Outcome, output,
    remote::Remote,
    usage_report::{self, Group},
};

const COUNTS: [&str; 6] = [
    "requests",
    "failures",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "unmeasured_calls",
];

#[derive(Args)]
pub struct Query {
    /// What to group by, with commas between
    #[arg(long, default_value = "client,model,account", value_delimiter = ',')]
    by: Vec<Group>,
    /// How far back to count, such as 12h or 7d
    #[arg(
        long,
        default_value = "30d",
        value_name = "DURATION",
        value_parser = humantime::parse_duration
    )]
    since: Duration,
    /// Print the report as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(options: &Options, remote: &Remote, query: &Query) -> Outcome {
    if query.by.contains(&Group::Hour) && query.by.contains(&Group::Day) {
        return Err(CliError::HourAndDay);
    }
    let groups = query.by.iter().copied();
    let since = humantime::format_duration(query.since).to_string();
    let report = usage_report::fetch(remote, groups.clone(), &since).await?;
    let columns: Vec<_> = groups.map(Group::name).chain(COUNTS).collect();
    let rows = report.rows.iter().map(|row| cells(row, &columns));
    if query.csv {
        output::print(csv(&columns, rows)?.trim_end());
    } else {
        let header = columns
            .iter()
            .map(|name| name.replace('_', " ").to_uppercase());
        options.show(&report, |_| output::table(header, rows));
    }
    Ok(true)
}

fn cells(row: &UsageRow, columns: &[&str]) -> Vec<String> {
    let fields = json!(row);
    let cell = |column: &&str| match (&fields[*column], row.at_ms) {
        (Value::String(name), _) => name.clone(),
        (Value::Null, Some(hour_or_day)) => output::instant(hour_or_day),
        (count, _) => count.to_string(),
    };
    columns.iter().map(cell).collect()
}

fn csv(columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> io::Result<String> {
    // A spreadsheet would run a name that starts like a formula.
    let as_text = |cell: String| {
        if cell.starts_with(['=', '+', '-', '@']) {
            format!("'{cell}")
        } else {
            cell
        }
    };
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(columns)?;
    for row in rows {
        sheet.write_record(row.into_iter().map(as_text))?;
    }
    sheet.flush()?;
    Ok(String::from_utf8_lossy(sheet.get_ref()).into_owned())
}
