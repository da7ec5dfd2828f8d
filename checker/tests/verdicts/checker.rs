//! The checker under test, reached as a user reaches it: through the text of a history.

use durcut::{Model, Options, Report, Verdict};

use crate::campaign::Outcome;

pub fn check(history: &impl ToString, model: Model) -> Outcome<Report> {
    let history = durcut::History::from_bytes(history.to_string().as_bytes())
        .map_err(|error| format!("the checker refuses the history: {error}"))?;
    Ok(durcut::check(&history, &Options { model: Some(model), ..Default::default() }))
}

pub fn verdict(consistent: bool) -> Verdict {
    if consistent { Verdict::Consistent } else { Verdict::Violation }
}
