//! Fits a request that stays in its caller's dialect, and keeps all that fitting does not change.
//!
//! The neutral form cannot hold everything that a caller may say. So the request is written twice,
//! before and after fitting, and only the difference between the two is made to the caller's JSON.

use std::{borrow::Cow, collections::HashMap};

use bytes::Bytes;

use crate::{
    ScannedRequest,
    codec::Destination,
    fit::{Fit, needs_other_tools},
    json::range_of,
    neutral::{
        read::{Dropped, Node, TranslateError},
        request::{Request, Tool},
        write::Json,
    },
};

pub enum Fitted {
    Unchanged,
    Changed(Bytes),
    NeedsTranslation,
}

pub fn fit(
    body: &ScannedRequest,
    to: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Fitted, TranslateError> {
    // What Brama cannot read, the provider may understand.
    let Ok(original) = super::read(to.endpoint.dialect(), body, &mut Dropped::default()) else {
        return Ok(Fitted::Unchanged);
    };
    if to.endpoint.generates() && needs_other_tools(&original, to.quirks) {
        return Ok(Fitted::NeedsTranslation);
    }
    let mut fitted = original.clone();
    let mut fit = Fit {
        quirks: to.quirks,
        facts: to.facts,
        in_place: true,
        dropped,
    };
    if to.is_chosen {
        fit.request(&mut fitted)?;
    } else {
        fit.history(&mut fitted)?;
    }
    let has_untyped_tools = original.tools.iter().any(|tool| tool.untyped.is_some());
    if fitted == original && !has_untyped_tools {
        return Ok(Fitted::Unchanged);
    }
    uncopy_changed_turns(&original, &mut fitted, &mut fit);

    let caller = Node::request(body)?;
    let tools = caller.fields()?.take("tools");
    let tools = tools.map(|tools| edit_tools(tools.raw, &original.tools, &fitted.tools));
    fitted.tools.clone_from(&original.tools);
    let write = to.endpoint.dialect().codec().translator().write_request;
    let mut json = apply(caller.raw, write(original, to)?, write(fitted, to)?);
    json.set("tools", tools.map(Json::Raw).into());
    Ok(Fitted::Changed(json.to_bytes()))
}

/// A turn that fitting has changed cannot be copied from the caller's JSON.
fn uncopy_changed_turns<'a>(original: &Request<'a>, fitted: &mut Request<'a>, fit: &mut Fit<'_>) {
    let start = |source: &[&str]| source.first().map(|raw| raw.as_ptr());
    let originals: HashMap<_, _> = original
        .turns
        .iter()
        .map(|turn| (start(&turn.source), turn))
        .collect();
    for turn in &mut fitted.turns {
        if originals.get(&start(&turn.source)) != Some(&&*turn) {
            turn.source.clear();
            fit.rewrite_reasoning(turn);
            fit.dropped.extend(&turn.unread);
        }
    }
}

/// Makes the changes from `before` to `after` in the caller's own JSON.
fn apply<'a>(caller: &'a str, before: Json<'a>, after: Json<'a>) -> Json<'a> {
    let (Ok(fields), Json::Object(before), Json::Object(after)) =
        (Node::of(caller).fields(), &before, &after)
    else {
        return after;
    };
    let value = |object: &[(Cow<'a, str>, Json<'a>)], key: &str| {
        let field = object.iter().find(|(name, _)| name == key);
        field.map_or(Json::Absent, |(_, value)| value.clone())
    };
    let mut changes = Vec::new();
    for (key, _) in before.iter().chain(after) {
        let (old, new) = (value(before, key), value(after, key));
        let key = &fields.snake_case_of(key).unwrap_or(key.clone());
        if old == new || changes.iter().any(|(changed, _)| changed == key) {
            continue;
        }
        let changed = match (fields.peek(key), &old, new) {
            (Some(own), Json::Object(_), Json::Absent) if keeps_other_fields(&old) => {
                apply(own, old, Json::Object(Vec::new())).if_any()
            }
            (Some(own), Json::Absent, new @ Json::Object(_)) => {
                apply(own, Json::Object(Vec::new()), new)
            }
            (Some(own), _, new) => apply(own, old, new),
            (None, _, new) => new,
        };
        changes.push((key.clone(), changed));
    }
    let mut json = fields.into_json();
    for (key, value) in changes {
        json.set(key, value);
    }
    json
}

/// An object with a `type` is one value. Any other is a group of settings, of which the caller may
/// have given more.
fn keeps_other_fields(object: &Json<'_>) -> bool {
    matches!(object, Json::Object(fields) if fields.iter().all(|(name, _)| name != "type"))
}

/// Replaces each changed schema where it stands, which keeps whatever else the caller's tools say.
fn edit_tools<'a>(json: &'a str, original: &[Tool<'a>], fitted: &[Tool<'a>]) -> Cow<'a, str> {
    let is_within = |part: &&str| json.as_bytes().as_ptr_range().contains(&part.as_ptr());
    let mut edits = Vec::new();
    for (original, fitted) in original.iter().zip(fitted) {
        if let Some(tool) = original.untyped.filter(is_within) {
            let start = range_of(json, tool).start + 1;
            edits.push((start..start, r#""type":"function","#));
        }
        if let Some((old, new)) = original
            .schema
            .as_deref()
            .filter(is_within)
            .zip(fitted.schema.as_deref())
            && old != new
        {
            edits.push((range_of(json, old), new));
        }
    }
    if edits.is_empty() {
        return json.into();
    }
    let mut edited = String::new();
    let mut copied = 0;
    for (range, text) in edits {
        edited.extend([json.get(copied..range.start).unwrap_or_default(), text]);
        copied = range.end;
    }
    (edited + json.get(copied..).unwrap_or_default()).into()
}
