//! `brama models`.

use super::{Options, Outcome, output, remote::Remote};
use crate::report::ModelList;

const ROUTES_SHOWN: usize = 6;

pub async fn run(options: &Options) -> Outcome {
    let list: ModelList = Remote::find(options)?.get("/v1/admin/models").await?;
    options.show(&list, |list| {
        let rows = list
            .data
            .iter()
            .map(|row| [row.id.clone(), first_few(&row.routes)]);
        output::table(["MODEL", "STANDS FOR"], rows);
        output::errors(&list.errors);
    });
    Ok(list.ok)
}

fn first_few(routes: &[String]) -> String {
    match routes.split_at(ROUTES_SHOWN.min(routes.len())) {
        (all, []) => all.join(", "),
        (shown, rest) => format!("{}, and {} more", shown.join(", "), rest.len()),
    }
}
