//! Prints the JSON Schemas that the host half bundles. It runs at build time, so schemars stays out of the wasm.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};
use swarm::plan::Arguments;
use swarm::plan::query::Query;
use swarm::plan::team::{Command, ROLE_TOOLS};
use swarm::types::settings::Settings;

/// DSH's code mode declares a tool as `unknown` if its parameters use any other keyword.
const DSH_KEYWORDS: [&str; 8] =
    ["type", "oneOf", "properties", "required", "additionalProperties", "items", "enum", "description"];

/// These are for calls that were written for other plugins. They work, but a model need not learn them.
const NOT_OFFERED: [&str; 4] = ["mode", "workers", "angles", "tasks"];

fn main() {
    if std::env::args().any(|argument| argument == "job") {
        return println!("{:#}", job().as_value());
    }
    let schemas = json!({
        "batch": batch_tool(),
        "results": schema::<Query>(narrow),
        "team": team_tools(None),
        "role": team_tools(Some(&ROLE_TOOLS)),
        "settings": schema::<Settings>(drop_null),
    });
    println!("{schemas}");
}

fn batch_tool() -> Schema {
    let mut batch = schema::<Arguments>(narrow);
    if let Some(Value::Object(properties)) = batch.get_mut("properties") {
        properties.retain(|name, _| !NOT_OFFERED.contains(&name.as_str()));
    }
    batch
}

/// For editors. It has the form that `/swarm save` writes, and none of the slips that repair accepts.
fn job() -> Schema {
    let settings = SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    let mut job =
        settings.with_transform(RecursiveTransform(drop_null)).into_generator().into_root_schema_for::<Arguments>();
    job.insert("title".into(), "A job of dsh-swarm-wasm".into());
    job.insert("additionalProperties".into(), false.into());
    if let Some(Value::Object(properties)) = job.get_mut("properties") {
        properties.shift_remove("run_in_background");
        properties.insert("$schema".into(), json!({ "type": "string" }));
    }
    job
}

/// A tool for each variant of `Command`. A role gets only the `offered` ones, with only the parameters listed there.
fn team_tools(offered: Option<&[(&str, &[&str])]>) -> Vec<Value> {
    let tool = |variant: &Value| {
        let (name, parameters) = variant.get("properties")?.as_object()?.iter().next()?;
        let mut properties = parameters.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        match offered {
            None => _ = properties.insert("swarmId".into(), json!({ "type": "string" })),
            Some(tools) => {
                let (_, kept) = tools.iter().find(|(tool, _)| tool == name)?;
                properties.retain(|parameter, _| kept.contains(&parameter.as_str()));
            }
        }
        let required = parameters.get("required").map(|required| ("required".into(), required.clone()));
        let mut parameters = json!({ "type": "object", "properties": properties });
        parameters.as_object_mut()?.extend(required);
        Some(json!({ "name": name, "description": variant.get("description"), "parameters": parameters }))
    };
    schema::<Command>(narrow).get("oneOf").and_then(Value::as_array).into_iter().flatten().filter_map(tool).collect()
}

fn schema<T: JsonSchema>(transform: fn(&mut Schema)) -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    settings.with_transform(RecursiveTransform(transform)).into_generator().into_root_schema_for::<T>()
}

/// An optional value is left out rather than null.
fn drop_null(schema: &mut Schema) {
    for keyword in ["type", "enum"] {
        if let Some(Value::Array(values)) = schema.get_mut(keyword) {
            values.retain(|value| !value.is_null() && value != "null");
        }
    }
    if let Some(only) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".into(), only);
    }
}

fn narrow(schema: &mut Schema) {
    drop_null(schema);
    if let Some(choices) = schema.remove("anyOf") {
        schema.insert("oneOf".into(), choices);
    }
    if let Some(values) = schema.get_mut("additionalProperties").filter(|values| values.is_object()) {
        *values = true.into();
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
    schema
        .as_object_mut()
        .into_iter()
        .for_each(|map| map.retain(|keyword, _| DSH_KEYWORDS.contains(&keyword.as_str())));
}
