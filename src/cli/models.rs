//! `brama models`.

use brama_protocol::Price;

use super::{Options, Outcome, output, remote::Remote, split};
use crate::report::{ModelList, ModelRow};

const ROUTES_SHOWN: usize = 6;

pub async fn run(options: &Options) -> Outcome {
    let list: ModelList = Remote::find(options)?.get("/v1/admin/models").await?;
    options.show(&list, |list| {
        let header = ["MODEL", "WINDOW", "OUTPUT", "USD/M IN, OUT", "NOTES"];
        output::table(header, list.data.iter().map(row));
        split::table(list.data.iter().map(|model| (&model.id, &model.split)));
        output::errors(&list.errors);
    });
    Ok(list.ok)
}

fn row(model: &ModelRow) -> [String; 5] {
    let tokens = |count: Option<u32>| count.map(|count| count.to_string()).unwrap_or_default();
    let price = model.price.as_ref().map(price);
    [
        model.id.clone(),
        tokens(model.context_window),
        tokens(model.max_tokens),
        price.unwrap_or_default(),
        notes(model).join("; "),
    ]
}

fn price(price: &Price) -> String {
    let by_unit = [
        (price.per_image, "an image"),
        (price.per_minute, "a minute"),
        (price.characters, "a million characters"),
    ];
    let by_unit = by_unit
        .into_iter()
        .find_map(|(rate, unit)| Some(format!("{} {unit}", rate?)));
    let output = price
        .image_output
        .filter(|_| price.output == 0.0)
        .unwrap_or(price.output);
    by_unit
        .filter(|_| price.input == 0.0)
        .unwrap_or_else(|| format!("{}, {output}", price.input))
}

fn notes(model: &ModelRow) -> Vec<String> {
    let mut notes = Vec::new();
    if !model.routes.is_empty() {
        notes.push(format!("stands for {}", first_few(&model.routes)));
    }
    if let Some(date) = &model.shutdown_date {
        let verb = if model.lifecycle == "retired" {
            "shut"
        } else {
            "shuts"
        };
        notes.push(format!("{verb} down on {date}"));
        notes.extend(model.successor.iter().map(|next| format!("use {next}")));
    }
    notes.extend(
        model
            .learnt
            .iter()
            .map(|lesson| format!("refuses {lesson}")),
    );
    notes
}

fn first_few(routes: &[String]) -> String {
    match routes.split_at(ROUTES_SHOWN.min(routes.len())) {
        (all, []) => all.join(", "),
        (shown, rest) => format!("{}, and {} more", shown.join(", "), rest.len()),
    }
}
