//! Finds the plan's JSON in a file as CI saved it. If the file is not a plan, the error says what it is and how to get
//! a plan.

use std::borrow::Cow;

use super::raw::RawPlan;

const HOW_TO_EXPORT: &str =
    "To get a plan as JSON, run `terraform plan -out tfplan`, then `terraform show -json tfplan > plan.json`.";

/// Why the input cannot be reviewed. The message never quotes the input, which may hold secrets.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    #[error("The input is empty. {HOW_TO_EXPORT}")]
    Empty,
    #[error(
        "The input is a binary plan file, but kubeplan needs JSON. Run `terraform show -json` on the file, in the \
         folder where you ran `terraform plan`."
    )]
    BinaryPlan,
    #[error("The input is compressed. Decompress it, and use the JSON file that is inside.")]
    Compressed,
    #[error(
        "The input is Terraform state, not a plan. `terraform show -json` prints the state when you do not name a \
         plan file. {HOW_TO_EXPORT}"
    )]
    State,
    #[error(
        "The input is the log that `terraform plan -json` prints, which does not contain the planned values. \
         {HOW_TO_EXPORT}"
    )]
    StreamingLog,
    #[error("The input is a plan in Terraform's text format, but kubeplan needs JSON. {HOW_TO_EXPORT}")]
    HumanPlan,
    #[error("The input is an error message from Terraform, not a plan. Fix that error first. {HOW_TO_EXPORT}")]
    Diagnostics,
    #[error(
        "The input contains several plans, but kubeplan reads one plan from each file. Save each stack's \
         `terraform show -json tfplan` to its own file. With Terragrunt, use `--json-out-dir`."
    )]
    SeveralPlans,
    #[error(
        "The plan's JSON is cut off before its end. Run `terraform show -json tfplan` again, and save all of its \
         output."
    )]
    CutOff,
    #[error("The input is not valid JSON: the first error is at line {line}, column {column}. {HOW_TO_EXPORT}")]
    InvalidJson { line: usize, column: usize },
    #[error(
        "The input is JSON, but the value at line {line}, column {column} is not what a Terraform plan has there. \
         {HOW_TO_EXPORT}"
    )]
    WrongShape { line: usize, column: usize },
    #[error(
        "The input is nested too deeply: kubeplan reads at most 128 levels of JSON. Look for a deeply nested \
         variable, output or expression in the Terraform code, and flatten it."
    )]
    TooDeep,
    #[error("The input is not a Terraform plan in JSON. {HOW_TO_EXPORT}")]
    NotAPlan,
    #[error(
        "The plan has format version {0}.x, but this version of kubeplan reads only 0.x and 1.x. Upgrade kubeplan."
    )]
    NewerFormat(u64),
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, which PowerShell writes.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, InputError> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => Err(InputError::BinaryPlan),
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => Err(InputError::Compressed),
        _ => Ok(encoding_rs::UTF_8.decode(bytes).0),
    }
}

/// Parses the plan. It skips the lines that wrappers such as `setup-terraform` print before and after the JSON.
pub fn parse(text: &str) -> Result<RawPlan<'_>, InputError> {
    let json = next_object(text).ok_or_else(|| classify_text(text))?;
    let mut values = serde_json::Deserializer::from_str(json.trim_end()).into_iter::<RawPlan>();
    let plan = values.next().ok_or(InputError::Empty)?.map_err(|error| {
        let skipped_lines = text[..text.len() - json.len()].matches('\n').count();
        let (line, column) = (error.line() + skipped_lines, error.column());
        match error.classify() {
            serde_json::error::Category::Eof => InputError::CutOff,
            serde_json::error::Category::Data => InputError::WrongShape { line, column },
            _ if error.to_string().starts_with("recursion limit") => InputError::TooDeep,
            _ => InputError::InvalidJson { line, column },
        }
    })?;
    if plan.log_level.is_some() {
        return Err(InputError::StreamingLog);
    }
    let major = plan.format_version.as_str().and_then(|version| version.split('.').next()?.parse().ok());
    if let Some(major) = major.filter(|major| *major > 1) {
        return Err(InputError::NewerFormat(major));
    }
    if plan.planned_values.is_none() && plan.resource_changes.is_none() && plan.errored.is_none() {
        let is_state = plan.lineage.is_some() || plan.values.is_some() || json.trim().len() < 40 && major.is_some();
        return Err(if is_state { InputError::State } else { InputError::NotAPlan });
    }
    if next_object(&json[values.byte_offset()..]).is_some() {
        return Err(InputError::SeveralPlans);
    }
    Ok(plan)
}

/// The text from the first line that opens a JSON object.
pub(super) fn next_object(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if text.starts_with('{') { Some(text) } else { text.find("\n{").map(|at| &text[at + 1..]) }
}

/// Works out what a text with no JSON object in it is.
fn classify_text(text: &str) -> InputError {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    match () {
        () if text.trim().is_empty() => InputError::Empty,
        () if text.trim_start().starts_with('[') && says(&["\"planned_values\""]) => InputError::SeveralPlans,
        () if says(&["will perform the following actions", "No changes.", " to add, ", "Changes to Outputs:"]) => {
            InputError::HumanPlan
        }
        () if says(&["Error: "]) => InputError::Diagnostics,
        () => InputError::NotAPlan,
    }
}
