//! A value in a Jepsen history, whichever format it came in.

use std::fmt::{self, Display, Write};

/// Equality is Clojure's: lists equal vectors, and the order in sets and maps does not matter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Datum {
    Nil,
    Bool(bool),
    Int(i64),
    /// Any other number, in a canonical spelling.
    Number(Box<str>),
    Text(Box<str>),
    /// Without its colon.
    Keyword(Box<str>),
    /// A symbol or a character, as it was written.
    Symbol(Box<str>),
    List(Box<[Datum]>),
    /// Sorted.
    Set(Box<[Datum]>),
    /// Sorted.
    Map(Box<[(Datum, Datum)]>),
    Tagged(Box<(Box<str>, Datum)>),
}

impl Datum {
    /// JSON has no keywords, so where a name is expected a string will do.
    pub fn name(&self) -> Option<&str> {
        match self {
            Datum::Text(name) | Datum::Keyword(name) | Datum::Symbol(name) => {
                Some(name.strip_prefix(':').unwrap_or(name))
            }
            _ => None,
        }
    }

    pub(super) fn pair(&self) -> Option<(&Datum, &Datum)> {
        match self {
            Datum::List(items) if items.len() == 2 => Some((&items[0], &items[1])),
            _ => None,
        }
    }

    pub(super) fn as_float(&self) -> Option<f64> {
        match self {
            Datum::Int(number) => Some(*number as f64),
            Datum::Number(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub(super) fn map(mut entries: Vec<(Datum, Datum)>) -> Datum {
        entries.sort();
        Datum::Map(entries.into())
    }

    pub(super) fn float(number: f64) -> Datum {
        Datum::Number(format!("{:?}", number + 0.0).into())
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let whole = |datum: &Datum| size_of::<Datum>() + datum.heap_bytes();
        let owned = match self {
            Datum::Nil | Datum::Bool(_) | Datum::Int(_) => return 0,
            Datum::Number(text) | Datum::Text(text) => text.len(),
            Datum::Keyword(text) | Datum::Symbol(text) => text.len(),
            Datum::List(items) | Datum::Set(items) => items.iter().map(whole).sum(),
            Datum::Map(entries) => entries.iter().map(|(key, to)| whole(key) + whole(to)).sum(),
            Datum::Tagged(tagged) => tagged.0.len() + whole(&tagged.1),
        };
        owned + 16
    }

    /// Short, and safe to print in a message.
    pub(super) fn brief(&self) -> String {
        shorten(&self.to_string())
    }
}

/// Keeps both ends: values that grow by appending differ at the last.
pub(super) fn shorten(text: &str) -> String {
    const HEAD: usize = 20;
    const TAIL: usize = 36;
    let head = text.char_indices().nth(HEAD).map(|(at, _)| at);
    let tail = text.char_indices().nth_back(TAIL).map(|(at, _)| at);
    match head.zip(tail) {
        Some((head, tail)) if head + 3 < tail => format!("{}...{}", &text[..head], &text[tail..]),
        _ => text.into(),
    }
}

/// As EDN, with nothing that a terminal would act on.
impl Display for Datum {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fn spaced<'a>(
            out: &mut fmt::Formatter,
            (open, close): (&str, char),
            items: impl Iterator<Item = &'a Datum>,
        ) -> fmt::Result {
            out.write_str(open)?;
            for (at, item) in items.enumerate() {
                write!(out, "{}{item}", if at == 0 { "" } else { " " })?;
            }
            out.write_char(close)
        }
        match self {
            Datum::Nil => out.write_str("nil"),
            Datum::Bool(value) => value.fmt(out),
            Datum::Int(value) => value.fmt(out),
            Datum::Number(text) | Datum::Symbol(text) => text.escape_debug().fmt(out),
            Datum::Text(text) => write!(out, "{text:?}"),
            Datum::Keyword(name) => write!(out, ":{}", name.escape_debug()),
            Datum::List(items) => spaced(out, ("[", ']'), items.iter()),
            Datum::Set(items) => spaced(out, ("#{", '}'), items.iter()),
            Datum::Map(entries) => {
                spaced(out, ("{", '}'), entries.iter().flat_map(|(key, value)| [key, value]))
            }
            Datum::Tagged(tagged) => write!(out, "#{} {}", tagged.0.escape_debug(), tagged.1),
        }
    }
}

impl std::str::FromStr for Datum {
    type Err = String;

    /// Reads JSON, or else EDN.
    fn from_str(text: &str) -> Result<Datum, String> {
        super::jepsen::value(text, super::jepsen::Numbers::AsInClojure)
    }
}
