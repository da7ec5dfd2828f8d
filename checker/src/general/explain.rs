//! Tells a dead end in the history's own terms.

use super::{Call, Datum, DeadEnd, Ending, Explain, History, Part, Step, Violation};

const MOST_ORDERED: usize = 100;
const MOST_NEXT: usize = 100;
const MOST_UNKNOWN: usize = 10;

pub(super) fn tell<M: Explain>(
    history: &History,
    part: &Part<M>,
    DeadEnd { stuck, order, is_longest, next }: &DeadEnd<M::State>,
) -> Violation {
    let call = |operation: usize| &history.calls[part.calls[operation] as usize];
    let step = |operation, note| {
        let call = call(operation);
        let (line, invoked, returned) = (call.invoked.line, call.invoked.time, call.returned());
        Step { line, process: call.client(), text: call.text(), note, invoked, returned }
    };
    let ordered = (order.len().saturating_sub(MOST_ORDERED)..order.len())
        .map(|at| step(order[at].operation, part.model.state(&order[..=at])));
    let (complete, mut unknown): (Vec<usize>, Vec<usize>) =
        next.iter().partition(|&&operation| call(operation).returned().is_some());
    unknown.sort_unstable();
    let latest = &unknown[unknown.len().saturating_sub(MOST_UNKNOWN)..];
    let refused = complete.iter().take(MOST_NEXT).chain(latest).map(|&operation| {
        let otherwise = if *is_longest { "possible, but it does not help" } else { "possible" };
        step(operation, part.model.objection(order, operation).unwrap_or_else(|| otherwise.into()))
    });

    let culprit = call(*stuck);
    let response = culprit.ended.as_ref().expect("only a response can be stuck at");
    let mut lines = vec![culprit.invoked.line, response.line];
    lines.dedup();
    let calls = (0..part.calls.len()).map(call).filter(|call| call.invoked.time < response.time);
    let mut places: Vec<_> =
        calls.flat_map(|call| [Some(&call.invoked), call.ended.as_ref()]).flatten().collect();
    places.sort_by_key(|place| place.time);
    Violation {
        kind: "not-linearizable",
        key: part.key.clone(),
        lines,
        summary: format!(
            "no order explains {}, which process {} got on line {}",
            culprit.text(),
            culprit.client(),
            response.line
        ),
        order_length: order.len(),
        order: ordered.collect(),
        next: refused.collect(),
        witness: places.into_iter().flat_map(|place| [history.source(place), "\n"]).collect(),
        stuck: step(*stuck, String::new()),
    }
}

impl Call {
    /// The time of its `:ok`.
    pub(crate) fn returned(&self) -> Option<u32> {
        self.ended.as_ref().filter(|_| matches!(self.ending, Ending::Ok(_))).map(|place| place.time)
    }

    pub(crate) fn client(&self) -> String {
        self.process.brief()
    }

    /// Such as `write 3` or `read -> 3`.
    pub(crate) fn text(&self) -> String {
        let mut text = super::datum::shorten(&self.f.escape_debug().to_string());
        let is_read = matches!(&*self.f, "read" | "get");
        let output = match &self.ending {
            Ending::Ok(output) if is_read || *output != self.input => Some(output),
            _ => None,
        };
        // The response to these repeats all that matters of the invocation.
        let is_repeated = output.is_some() && (is_read || &*self.f == "txn");
        if self.input != Datum::Nil && !is_repeated {
            text += &format!(" {}", self.input.brief());
        }
        text + &output.map(|output| format!(" -> {}", output.brief())).unwrap_or_default()
    }
}
