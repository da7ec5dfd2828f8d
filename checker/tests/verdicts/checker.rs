//! The checker under test, reached as a user reaches it: through the text of a history.

use durcut::{Model, NoCertificate, Options, Report, Verdict};

use crate::campaign::Outcome;

pub fn check(history: &impl ToString, model: Model) -> Outcome<Report> {
    let history = durcut::History::from_bytes(history.to_string().as_bytes())
        .map_err(|error| format!("the checker refuses the history: {error}"))?;
    Ok(durcut::check(&history, &Options { model: Some(model), ..Default::default() }))
}

/// Is there a certificate? The tests of `harness/tests/certify` put certificates to the validator.
pub fn has_certificate(history: &impl ToString, model: Model) -> Outcome<bool> {
    let history = durcut::History::from_bytes(history.to_string().as_bytes())
        .map_err(|error| format!("the checker refuses the history: {error}"))?;
    match durcut::certificate(&history, &Options { model: Some(model), ..Default::default() }) {
        Ok(_) => Ok(true),
        Err(NoCertificate::Violation) => Ok(false),
        Err(other) => Err(format!("{model:?}: {other}")),
    }
}

pub fn verdict(consistent: bool) -> Verdict {
    if consistent { Verdict::Consistent } else { Verdict::Violation }
}
