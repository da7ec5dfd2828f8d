//! One key of a store with get, put and append.
//!
//! A value matters only as the start of one that some get returned. So a state is a place in the
//! sorted list of those, and all other values are one state.

use std::borrow::Cow;
use std::cell::OnceCell;

use memchr::memmem;

use super::{Key, Numbering};
use crate::general::{Datum, Explain, Model, Part, Placed};

/// The first `len` bytes of each of `Kv::seen[from..to]`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Prefix {
    from: u32,
    to: u32,
    len: usize,
}

const UNSEEN: Prefix = Prefix { from: 0, to: 0, len: 0 };

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Op<'a> {
    /// Of this one of `Kv::seen`.
    Get(u32),
    Put(Prefix),
    Append {
        bytes: Cow<'a, [u8]>,
        is_certain: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Get,
    Put,
    Append,
}

pub(super) struct Kv<'a> {
    seen: Vec<Cow<'a, [u8]>>,
    given: &'a Datum,
    initial: Prefix,
    /// Does an append add an element to a list, rather than text to a string?
    holds_lists: bool,
    /// Each operation in the history's own terms.
    plain: Vec<(Verb, &'a Datum)>,
}

impl Kv<'_> {
    fn append(&self, Prefix { from, to, len }: Prefix, bytes: &[u8]) -> Prefix {
        let values = &self.seen[from as usize..to as usize];
        let before = values.partition_point(|value| &value[len..] < bytes);
        match values[before..].partition_point(|value| value[len..].starts_with(bytes)) {
            0 => UNSEEN,
            count => {
                let from = from + before as u32;
                Prefix { from, to: from + count as u32, len: len + bytes.len() }
            }
        }
    }

    fn put(&self, bytes: &[u8]) -> Prefix {
        self.append(Prefix { from: 0, to: self.seen.len() as u32, len: 0 }, bytes)
    }

    /// The values seen, end to end, less those that only start another.
    fn all_seen(&self) -> Vec<u8> {
        let runs = self.seen.chunk_by(|value, next| next.starts_with(value));
        runs.flat_map(|run| run[run.len() - 1].iter().copied()).collect()
    }

    fn holds(&self, order: &[Placed<Prefix>]) -> Datum {
        let plain = |placed: &Placed<Prefix>| self.plain[placed.operation];
        let put = order.iter().rposition(|placed| plain(placed).0 == Verb::Put);
        let base = put.map_or(self.given, |at| plain(&order[at]).1);
        let since = order[put.unwrap_or(0)..].iter().map(plain);
        let added: Vec<_> = since.filter(|one| one.0 == Verb::Append).map(|one| one.1).collect();
        let all = || [base].into_iter().chain(added.iter().copied());
        match base {
            _ if added.is_empty() => base.clone(),
            Datum::List(items) => Datum::List(items.iter().chain(added).cloned().collect()),
            _ if self.holds_lists && is_empty(base) => {
                Datum::List(all().skip(1).cloned().collect())
            }
            _ if self.holds_lists => Datum::List(all().cloned().collect()),
            _ => Datum::Text(all().map(text).collect::<String>().into()),
        }
    }
}

impl<'a> Model for Kv<'a> {
    type State = Prefix;
    type Op = Op<'a>;

    fn initial(&self) -> Prefix {
        self.initial
    }

    fn step(&self, &state: &Prefix, op: &Op, next: &mut Vec<Prefix>) {
        next.extend(match *op {
            // A value sorts before all that it is the start of.
            Op::Get(value) => Some(state).filter(|&Prefix { from, to, len }| {
                from == value && from < to && len == self.seen[value as usize].len()
            }),
            Op::Put(value) => Some(value),
            // If it may not have happened, there is no use in placing it where nothing sees it.
            Op::Append { ref bytes, is_certain } => {
                Some(self.append(state, bytes)).filter(|&after| is_certain || after != UNSEEN)
            }
        });
    }

    fn is_read_only(&self, op: &Op) -> bool {
        matches!(op, Op::Get(_))
    }

    fn is_unlikely(&self, &state: &Prefix) -> bool {
        state == UNSEEN
    }
}

impl Explain for Kv<'_> {
    fn state(&self, order: &[Placed<Prefix>]) -> String {
        self.holds(order).brief()
    }

    fn objection(&self, order: &[Placed<Prefix>], operation: usize) -> Option<String> {
        let (Verb::Get, returned) = self.plain[operation] else { return None };
        let held = self.holds(order);
        if held == *returned || is_empty(&held) && is_empty(returned) {
            return None;
        }
        let (held, returned) = (held.to_string(), returned.to_string());
        let same = held.chars().zip(returned.chars()).take_while(|(a, b)| a == b).count();
        let skipped = if same > 24 { same - 12 } else { 0 };
        let around_the_difference = |whole: &str| {
            let mut rest = whole.chars().skip(skipped);
            let shown: String = rest.by_ref().take(48).collect();
            let dots = |is_cut| if is_cut { "..." } else { "" };
            format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
        };
        let (held, returned) = (around_the_difference(&held), around_the_difference(&returned));
        Some(format!("the key holds {held}, not {returned}"))
    }
}

/// A missing key, an empty string and an empty list are alike.
fn is_empty(value: &Datum) -> bool {
    match value {
        Datum::Text(text) => text.is_empty(),
        Datum::List(items) => items.is_empty(),
        _ => *value == Datum::Nil,
    }
}

fn text(value: &Datum) -> Cow<'_, str> {
    match value {
        Datum::Nil => "".into(),
        Datum::Text(text) => Cow::Borrowed(text),
        _ => value.to_string().into(),
    }
}

/// Spells values as bytes, so that appending is concatenation. What is not text is a byte that
/// UTF-8 never has, and a number.
struct Speller<'a>(Numbering<&'a Datum>);

impl<'a> Speller<'a> {
    const ELEMENT: u8 = 0xff;
    const OTHER: u8 = 0xfe;

    fn token(&mut self, tag: u8, value: &'a Datum) -> impl Iterator<Item = u8> + use<> {
        [tag].into_iter().chain(self.0.number(value).to_be_bytes())
    }

    fn value(&mut self, value: &'a Datum) -> Cow<'a, [u8]> {
        match value {
            Datum::Nil => Cow::Borrowed(&[]),
            Datum::Text(text) => text.as_bytes().into(),
            Datum::List(items) => {
                items.iter().flat_map(|item| self.token(Self::ELEMENT, item)).collect()
            }
            _ => self.token(Self::OTHER, value).collect(),
        }
    }
}

pub(super) fn part<'a>(key: &Key<'a>, given: &'a Datum) -> Part<Kv<'a>> {
    let plain = key.accesses.iter().filter_map(|access| match &*access.call.f {
        "get" => Some((access, (Verb::Get, access.output?))),
        "put" => Some((access, (Verb::Put, access.argument()))),
        _ => Some((access, (Verb::Append, access.argument()))),
    });
    let (accesses, plain): (Vec<_>, Vec<_>) = plain.unzip();
    let holds_lists = plain.iter().chain([&(Verb::Put, given)]).any(|&(verb, value)| match verb {
        Verb::Append => !matches!(value, Datum::Text(_)),
        Verb::Get | Verb::Put => matches!(value, Datum::List(items) if !items.is_empty()),
    });
    let mut speller = Speller(Numbering::new());
    let gets = plain.iter().filter(|one| one.0 == Verb::Get);
    let mut seen: Vec<_> = gets.map(|one| speller.value(one.1)).collect();
    seen.sort_unstable();
    seen.dedup();
    let mut kv = Kv { seen, given, initial: UNSEEN, holds_lists, plain: Vec::new() };
    kv.initial = kv.put(&speller.value(given));
    let mut part = Part::new(key.name.map(Datum::brief), kv);
    let all_seen = OnceCell::new();
    for (access, (verb, value)) in accesses.into_iter().zip(plain) {
        let (kv, is_certain) = (&part.model, access.output.is_some());
        let bytes = match verb {
            Verb::Append if holds_lists => speller.token(Speller::ELEMENT, value).collect(),
            _ => speller.value(value),
        };
        // If it may not have happened, and no get holds what it wrote, then let it not have.
        if !is_certain && memmem::find(all_seen.get_or_init(|| kv.all_seen()), &bytes).is_none() {
            continue;
        }
        let op = match verb {
            Verb::Get => Op::Get(kv.seen.partition_point(|other| *other < bytes) as u32),
            Verb::Put => Op::Put(kv.put(&bytes)),
            Verb::Append => Op::Append { bytes, is_certain },
        };
        part.push(access.index, access.call, op);
        part.model.plain.push((verb, value));
    }
    part
}
