//! `brama keys usage`.

use clap::Args;

use crate::{
    cli::{CliError, Options, input, output, remote::Remote, split},
    report::{Format, Group, UsageCounts, UsageQuery, UsageReport, cells},
};

const PATH: &str = "/v1/admin/usage";
const DEFAULT_SINCE: &str = "30d";
const COUNTS: [&str; 8] = [
    "COST",
    "PLAN VALUE",
    "REQUESTS",
    "FAILURES",
    "ABANDONED",
    "INPUT TOKENS",
    "CACHED TOKENS",
    "OUTPUT TOKENS",
];

#[derive(Args)]
#[command(after_help = "Without --since and --until, it counts the last 30 days.")]
pub struct Query {
    /// What to group by, with commas between
    #[arg(long, default_value = "client,model,account", value_delimiter = ',')]
    by: Vec<Group>,
    #[command(flatten)]
    filter: UsageQuery,
    /// Print the report as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(
    options: &Options,
    remote: &Remote,
    Query {
        by,
        filter: mut query,
        csv,
    }: Query,
) -> Result<(), CliError> {
    query.by = Some(Group::list(&by));
    query.format = csv.then_some(Format::Csv);
    if query.until.is_none() {
        query.since.get_or_insert(DEFAULT_SINCE.into());
    }
    query.clone().check().map_err(input::bad_flag)?;
    if csv || options.json {
        remote.download(PATH, &query).await?;
        return Ok(output::write(if csv { b"" } else { b"\n" })?);
    }
    table(&by, &remote.search(PATH, &query).await?);
    Ok(())
}

fn table(by: &[Group], report: &UsageReport) {
    let groups: Vec<_> = by.iter().map(|group| group.name()).collect();
    let header = groups
        .iter()
        .map(|name| name.to_uppercase())
        .chain(COUNTS.map(Into::into));
    let or_dash = |cell: String| if cell.is_empty() { "-".into() } else { cell };
    let rows = report.rows.iter().map(|row| {
        Vec::from_iter(
            cells(&row.key, &groups)
                .into_iter()
                .map(or_dash)
                .chain(figures(&row.counts)),
        )
    });
    let label = (0..groups.len()).map(|nth| if nth == 0 { "total" } else { "" }.into());
    let total = Vec::from_iter(label.chain(figures(&report.totals)));
    output::table(header, rows.chain([total]));
    split::table(&report.splits);
    if let Some(since) = report.since_ms {
        eprintln!(
            "Counted from {}, by the hour in UTC.",
            output::instant(since)
        );
    }
    for (count, what) in [
        (
            report.totals.unpriced_calls,
            "had no known price, and the costs leave that out",
        ),
        (
            report.totals.unfinished,
            "had not ended, so estimates are counted",
        ),
        (
            report
                .totals
                .unmeasured_calls
                .saturating_sub(report.totals.unfinished),
            "had no token count from the provider, so estimates are counted",
        ),
    ] {
        if count > 0 {
            eprintln!("{} {what}.", output::counted(count as usize, "call"));
        }
    }
}

fn figures(counts: &UsageCounts) -> impl Iterator<Item = String> {
    let is_partial = counts.cost_usd.is_some() && counts.unpriced_calls > 0;
    let cost = output::cost(counts.cost_usd) + if is_partial { "+" } else { "" };
    let numbers = [
        counts.requests,
        counts.failures,
        counts.abandoned,
        counts.input_tokens,
        counts.cached_tokens,
        counts.output_tokens,
    ];
    [cost, counts.plan_value_usd.to_string()]
        .into_iter()
        .chain(numbers.map(|it| it.to_string()))
}
