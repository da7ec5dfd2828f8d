//! The three promises that a disk can be held to.

use std::str::FromStr;

use serde::Serialize;

/// What must survive a crash. Without a crash the three agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Model {
    /// Block device crash consistency, as the Rollbaccine paper defines it in section 4.
    #[default]
    DurableCut,
    /// What a disk with a volatile write cache promises.
    Linux,
    /// `Linux`, where a complete `preflush` write is itself durable.
    Strict,
}

impl Model {
    pub const ALL: [Model; 3] = [Model::DurableCut, Model::Linux, Model::Strict];

    pub fn name(self) -> &'static str {
        match self {
            Model::DurableCut => "durable-cut",
            Model::Linux => "linux",
            Model::Strict => "strict",
        }
    }
}

impl FromStr for Model {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Model::ALL.into_iter().find(|model| model.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            let name = crate::values::quote(name);
            format!("unknown model {name}; expected durable-cut, linux or strict")
        })
    }
}
