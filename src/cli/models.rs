//! `brama models`.

use super::{Options, Outcome, output, remote::Remote};
use crate::report::ModelList;

const ROUTES_SHOWN: usize = 6;

pub async fn run(options: &Options) -> Outcome {
    let list: ModelList = Remote::find(options)?.get("/v1/admin/models").await?;
    if options.json {
        output::json(&list);
        return Ok(list.ok);
    }
    let rows = list.data.iter().map(|row| {
        let mut routes = row
            .routes
            .iter()
            .take(ROUTES_SHOWN)
            .cloned()
            .collect::<Vec<_>>();
        routes.extend(
            row.routes
                .len()
                .checked_sub(ROUTES_SHOWN + 1)
                .map(|more| format!("and {} more", more + 1)),
        );
        [row.id.clone(), routes.join(", ")]
    });
    output::table(["MODEL", "STANDS FOR"], rows);
    output::errors(&list.errors);
    Ok(list.ok)
}
