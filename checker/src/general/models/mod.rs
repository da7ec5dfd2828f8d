//! The built-in models, and what each makes of a Jepsen history.

mod cells;
mod kv;

use std::str::FromStr;
use std::time::Instant;

use foldhash::HashMap;

use super::{Call, Datum, Ending, History, Report, check};
use crate::{Options, ReadError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtin {
    Register,
    CasRegister,
    Kv,
    MultiRegister,
    Mutex,
}

use Builtin::*;

impl Builtin {
    pub const ALL: [Builtin; 5] = [Register, CasRegister, Kv, MultiRegister, Mutex];

    pub fn name(self) -> &'static str {
        match self {
            Register => "register",
            CasRegister => "cas-register",
            Kv => "kv",
            MultiRegister => "multi-register",
            Mutex => "mutex",
        }
    }

    fn functions(self) -> &'static [&'static str] {
        match self {
            Register => &["read", "write"],
            CasRegister => &["read", "write", "cas"],
            Kv => &["get", "put", "append"],
            MultiRegister => &["txn", "read", "write"],
            Mutex => &["acquire", "release"],
        }
    }

    fn knows(self, call: &Call) -> bool {
        self.functions().contains(&&*call.f)
    }

    /// The first model that knows every function in the history.
    pub fn fitting(history: &History) -> Result<Builtin, ReadError> {
        let calls = history.calls();
        // Its transactions may be called reads and writes too.
        if calls.iter().all(|call| MultiRegister.knows(call))
            && calls.iter().any(cells::is_transaction)
        {
            return Ok(MultiRegister);
        }
        let mut fitting = Builtin::ALL.to_vec();
        for call in calls {
            fitting.retain(|model| model.knows(call));
            if fitting.is_empty() {
                let cause = format!(
                    "no built-in model has {} and the functions before it; name a model of your own",
                    function(call)
                );
                return Err(invalid(call, cause));
            }
        }
        Ok(fitting[0])
    }

    /// Checks a history in which every register or key starts as `initial`.
    pub fn check(
        self,
        history: &History,
        initial: &Datum,
        options: &Options,
    ) -> Result<Report, ReadError> {
        let start = Instant::now();
        if let Some(call) = history.calls().iter().find(|call| !self.knows(call)) {
            let (name, known) = (self.name(), self.functions().join(", :"));
            return Err(invalid(call, format!("{name} has no {}, only :{known}", function(call))));
        }
        if self == Mutex && !matches!(initial, Datum::Nil | Datum::Bool(_)) {
            let cause = format!("a mutex starts held (true) or free, not {}", initial.brief());
            return Err(ReadError::Invalid { line: 0, cause });
        }
        // Were the values in a field of another name, all would be nil, and any history would pass.
        if !history.has_values
            && let Some(call) = history.calls().iter().find(|call| only_writes(call))
        {
            let cause = format!("the {} has no :value, nor has any other entry", function(call));
            return Err(invalid(call, cause));
        }
        let has_keys_in_values = has_keys_in_values(history.calls(), self)?;
        let keys = by_key(history.calls(), has_keys_in_values)?;
        let mut blind_reads = 0;
        let mut report = if self == Kv {
            let parts: Vec<_> = keys.iter().map(|key| kv::part(key, initial)).collect();
            check::since(start, history, self.name(), &parts, options)
        } else {
            let mut parts = Vec::new();
            for key in &keys {
                parts.extend(cells::parts(self, key, initial, &mut blind_reads)?);
            }
            check::since(start, history, self.name(), &parts, options)
        };
        if blind_reads > 0 {
            report.warnings.push(format!(
                "reads of nil say nothing where the initial value is not nil: {blind_reads} ignored"
            ));
        }
        Ok(Report { has_keys_in_values, ..report })
    }
}

impl FromStr for Builtin {
    type Err = String;

    fn from_str(name: &str) -> Result<Builtin, String> {
        let model = Builtin::ALL.into_iter().find(|model| model.name().eq_ignore_ascii_case(name));
        model.ok_or_else(|| format!("there is no built-in model {name:?}"))
    }
}

pub(super) fn only_writes(call: &Call) -> bool {
    match &*call.f {
        "write" | "put" | "append" => true,
        "txn" => {
            cells::only_writes(&call.input)
                || call.input.pair().is_some_and(|(_, inner)| cells::only_writes(inner))
        }
        _ => false,
    }
}

fn function(call: &Call) -> String {
    Datum::Keyword(call.f.clone()).brief()
}

fn invalid(call: &Call, cause: String) -> ReadError {
    ReadError::Invalid { line: call.invoked.line, cause }
}

/// A call that did not fail, with its key taken out of its values.
struct Access<'a> {
    index: usize,
    call: &'a Call,
    input: &'a Datum,
    /// `None` if the outcome is unknown.
    output: Option<&'a Datum>,
}

impl<'a> Access<'a> {
    /// What it writes. Some clients pick that only once they are invoked.
    fn argument(&self) -> &'a Datum {
        self.output.filter(|_| *self.input == Datum::Nil).unwrap_or(self.input)
    }
}

struct Key<'a> {
    name: Option<&'a Datum>,
    accesses: Vec<Access<'a>>,
}

/// Does each value have the form `[key value]`, as `jepsen.independent` writes it? A register may
/// also hold pairs, but then its reads are invoked with plain nil.
fn has_keys_in_values(calls: &[Call], model: Builtin) -> Result<bool, ReadError> {
    fn inner(call: &Call) -> Option<&Datum> {
        Some(call.input.pair().filter(|_| call.key.is_none())?.1)
    }
    let tells = |call: &Call, inner: &Datum| match &*call.f {
        _ if model == MultiRegister => !cells::is_step(inner),
        "read" => *inner == Datum::Nil,
        "cas" => inner.pair().is_some(),
        _ => matches!(model, Kv | Mutex),
    };
    let tells = |call: &&Call| inner(call).is_some_and(|inner| tells(call, inner));
    let Some(odd) = calls.iter().find(|call| inner(call).is_none()) else {
        return Ok(calls.iter().any(|call| tells(&call)));
    };
    // Taken for one register that holds pairs, such a history would raise a false alarm.
    let is_keyed = |call: &&Call| match &*call.f {
        "read" | "get" | "acquire" | "release" => inner(call) == Some(&Datum::Nil),
        // The odd one is a read that is invoked with the bare key.
        "write" | "put" | "append" => {
            matches!(&*odd.f, "read" | "get")
                && odd.key.is_none()
                && odd.input != Datum::Nil
                && !matches!(&odd.ending, Ending::Ok(output) if *output == odd.input)
                && model != MultiRegister
                && call.input.pair().is_some_and(|(key, _)| *key == odd.input)
        }
        _ => false,
    };
    match calls.iter().find(is_keyed) {
        Some(keyed) => {
            let line = keyed.invoked.line;
            Err(invalid(odd, format!("expected the value [key ...], as on line {line}")))
        }
        None => Ok(false),
    }
}

fn by_key(calls: &[Call], in_values: bool) -> Result<Vec<Key<'_>>, ReadError> {
    let has_key_fields = calls.iter().any(|call| call.key.is_some());
    let (mut keys, mut number_of) = (Vec::new(), HashMap::default());
    for (index, call) in calls.iter().enumerate() {
        let mut output = match &call.ending {
            Ending::Failed => continue,
            Ending::Ok(output) => Some(output),
            Ending::Unknown => None,
        };
        let (mut name, mut input) = (call.key.as_ref(), &call.input);
        if has_key_fields && name.is_none() {
            return Err(invalid(call, "the operation has no :key, and others have one".into()));
        }
        if in_values && let Some((key, inner)) = input.pair() {
            (name, input) = (Some(key), inner);
            match output.map(Datum::pair) {
                Some(Some((same, inner))) if same == key => output = Some(inner),
                Some(_) if matches!(&*call.f, "read" | "get" | "txn") => {
                    let line = call.ended.as_ref().unwrap_or(&call.invoked).line;
                    let cause = format!("expected the value [{} ...], as invoked", key.brief());
                    return Err(ReadError::Invalid { line, cause });
                }
                _ => {}
            }
        }
        let number = *number_of.entry(name).or_insert(keys.len());
        if number == keys.len() {
            keys.push(Key { name, accesses: Vec::new() });
        }
        keys[number].accesses.push(Access { index, call, input, output });
    }
    Ok(keys)
}

/// Numbers distinct things from 0, so that the search compares integers.
struct Numbering<T>(HashMap<T, u32>);

impl<T: Eq + std::hash::Hash> Numbering<T> {
    fn new() -> Self {
        Numbering(HashMap::default())
    }

    fn number(&mut self, thing: T) -> u32 {
        let fresh = self.0.len() as u32;
        *self.0.entry(thing).or_insert(fresh)
    }

    fn find(&self, thing: &T) -> Option<u32> {
        self.0.get(thing).copied()
    }
}
