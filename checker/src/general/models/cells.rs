//! Registers, mutexes and transactions over registers. Each operation expects some cells to hold
//! certain values, and sets some.

use smallvec::{SmallVec, smallvec};

use super::{Access, Builtin, Key, Numbering, invalid};
use crate::ReadError;
use crate::general::{Call, Datum, Explain, Model, Part, Placed};

static NIL: Datum = Datum::Nil;
static HELD: Datum = Datum::Bool(true);
static FREE: Datum = Datum::Bool(false);

/// Stands for every value that nothing expects. Writes of those are thereby equal.
const UNSEEN: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Step<Cell, Value> {
    sets: bool,
    cell: Cell,
    value: Value,
}

type Steps<'a> = SmallVec<[Step<&'a Datum, &'a Datum>; 2]>;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Op {
    steps: SmallVec<[Step<u32, u32>; 2]>,
    is_read_only: bool,
}

pub(super) struct Cells<'a> {
    model: Builtin,
    given: &'a Datum,
    initial: SmallVec<[u32; 4]>,
    /// Each operation in the history's own terms.
    plain: Vec<Steps<'a>>,
}

impl Model for Cells<'_> {
    type State = SmallVec<[u32; 4]>;
    type Op = Op;

    fn initial(&self) -> Self::State {
        self.initial.clone()
    }

    fn step(&self, state: &Self::State, op: &Op, next: &mut Vec<Self::State>) {
        if op.steps.first().is_some_and(|one| !one.sets && state[one.cell as usize] != one.value) {
            return;
        }
        let mut state = SmallVec::from_slice(state);
        for step in &op.steps {
            if step.sets {
                state[step.cell as usize] = step.value;
            } else if state[step.cell as usize] != step.value {
                return;
            }
        }
        next.push(state);
    }

    fn is_read_only(&self, op: &Op) -> bool {
        op.is_read_only
    }

    fn heap_bytes(&self, state: &Self::State) -> usize {
        if state.spilled() { size_of_val(&state[..]) + 16 } else { 0 }
    }
}

impl<'a> Cells<'a> {
    fn holds(&self, order: &[Placed<SmallVec<[u32; 4]>>], cell: &Datum) -> &'a Datum {
        let mut steps = order.iter().flat_map(|placed| &self.plain[placed.operation]);
        let last = steps.rfind(|step| step.sets && step.cell == cell);
        last.map_or_else(|| initial(self.model, self.given, cell), |step| step.value)
    }

    fn tell(&self, cell: &Datum, value: &Datum) -> String {
        match self.model {
            Builtin::Mutex => (if *value == HELD { "held" } else { "free" }).into(),
            Builtin::MultiRegister => format!("{} = {}", cell.brief(), value.brief()),
            _ => value.brief(),
        }
    }
}

impl Explain for Cells<'_> {
    fn state(&self, order: &[Placed<Self::State>]) -> String {
        let last = order.last().map_or(&[][..], |placed| &self.plain[placed.operation]);
        let mut cells: Vec<&Datum> = last.iter().map(|step| step.cell).collect();
        cells.sort();
        cells.dedup();
        let told = cells.into_iter().map(|cell| self.tell(cell, self.holds(order, cell)));
        told.collect::<Vec<_>>().join(", ")
    }

    fn objection(&self, order: &[Placed<Self::State>], operation: usize) -> Option<String> {
        let steps = &self.plain[operation];
        steps.iter().enumerate().filter(|(_, step)| !step.sets).find_map(|(at, step)| {
            let own = steps[..at].iter().rfind(|own| own.sets && own.cell == step.cell);
            let held = own.map_or_else(|| self.holds(order, step.cell), |own| own.value);
            let (holds, expected) = (held.brief(), step.value.brief());
            (held != step.value).then(|| match self.model {
                Builtin::Mutex => format!("the mutex is {}", self.tell(step.cell, held)),
                Builtin::MultiRegister => {
                    format!("{} holds {holds}, not {expected}", step.cell.brief())
                }
                _ => format!("the register holds {holds}, not {expected}"),
            })
        })
    }
}

fn initial<'a>(model: Builtin, given: &'a Datum, cell: &Datum) -> &'a Datum {
    match (model, given) {
        (Builtin::Mutex, Datum::Bool(true)) => &HELD,
        (Builtin::Mutex, _) => &FREE,
        // The keys of a JSON object are all strings.
        (Builtin::MultiRegister, Datum::Map(values)) => {
            let name = |key: &Datum| key.name().map_or_else(|| key.to_string(), String::from);
            let exact = values.iter().find(|(key, _)| key == cell);
            let entry = exact.or_else(|| values.iter().find(|(key, _)| name(key) == name(cell)));
            entry.map_or(&NIL, |(_, value)| value)
        }
        _ => given,
    }
}

fn step(datum: &Datum) -> Option<Step<&Datum, &Datum>> {
    let Datum::List(items) = datum else { return None };
    let [f, cell, value] = &items[..] else { return None };
    match f.name()? {
        "read" | "r" => Some(Step { sets: false, cell, value }),
        "write" | "w" => Some(Step { sets: true, cell, value }),
        _ => None,
    }
}

pub(super) fn is_step(datum: &Datum) -> bool {
    step(datum).is_some()
}

fn transaction(datum: &Datum) -> Option<Steps<'_>> {
    let Datum::List(items) = datum else { return None };
    items.iter().map(step).collect()
}

pub(super) fn only_writes(datum: &Datum) -> bool {
    transaction(datum).is_some_and(|steps| steps.iter().all(|step| step.sets))
}

pub(super) fn is_transaction(call: &Call) -> bool {
    let is_one = |datum| transaction(datum).is_some_and(|steps| !steps.is_empty());
    is_one(&call.input) || call.input.pair().is_some_and(|(_, inner)| is_one(inner))
}

fn steps<'a>(
    model: Builtin,
    access: &Access<'a>,
    given: &Datum,
    blind_reads: &mut usize,
) -> Result<Steps<'a>, ReadError> {
    let (cell, call) = (&NIL, access.call);
    let swap = |from, to| {
        smallvec![Step { sets: false, cell, value: from }, Step { sets: true, cell, value: to }]
    };
    let expected = |form: &str, found: &Datum| {
        invalid(call, format!("the value of :{} must be {form}, not {}", call.f, found.brief()))
    };
    let mut steps = match &*call.f {
        "read" if access.output.is_none() && *access.input == NIL => Steps::new(),
        _ if model == Builtin::MultiRegister => {
            // The response to a transaction that only writes need not repeat it.
            let output =
                access.output.filter(|&output| *output != NIL || !only_writes(access.input));
            let value = output.unwrap_or(access.input);
            let steps = transaction(value).ok_or_else(|| {
                expected("a list of [:read key value] and [:write key value]", value)
            })?;
            let is_answered = |asked: &Step<&Datum, &Datum>| {
                steps.iter().any(|step| step.sets && step.cell == asked.cell)
            };
            let mut asked = transaction(access.input).into_iter().flatten();
            if let Some(lost) = asked.find(|asked| asked.sets && !is_answered(asked)) {
                let cause = format!("the response leaves out the write of {}", lost.cell.brief());
                return Err(invalid(call, cause));
            }
            steps
        }
        "read" => smallvec![Step { sets: false, cell, value: access.output.unwrap_or(&NIL) }],
        "write" => smallvec![Step { sets: true, cell, value: access.argument() }],
        "acquire" => return Ok(swap(&FREE, &HELD)),
        "release" => return Ok(swap(&HELD, &FREE)),
        _ => {
            let pair = access.argument().pair();
            let (from, to) = pair.ok_or_else(|| expected("[from to]", access.input))?;
            return Ok(swap(from, to));
        }
    };
    steps.retain(|step| {
        let is_answered = !step.sets && access.output.is_some();
        let is_blind =
            is_answered && *step.value == NIL && *initial(model, given, step.cell) != NIL;
        *blind_reads += usize::from(is_blind);
        step.sets || is_answered && !is_blind
    });
    Ok(steps)
}

/// One part for each group of cells that transactions tie together.
pub(super) fn parts<'a>(
    model: Builtin,
    key: &Key<'a>,
    given: &'a Datum,
    blind_reads: &mut usize,
) -> Result<Vec<Part<Cells<'a>>>, ReadError> {
    let mut plain = Vec::with_capacity(key.accesses.len());
    for access in &key.accesses {
        let steps = steps(model, access, given, blind_reads)?;
        plain.extend((!steps.is_empty()).then_some((access, steps)));
    }
    let groups = if model == Builtin::MultiRegister { groups(plain) } else { vec![plain] };
    Ok(groups.into_iter().map(|group| part(model, key.name, given, group)).collect())
}

type Group<'k, 'a> = Vec<(&'k Access<'a>, Steps<'a>)>;

fn groups<'k, 'a>(all: Group<'k, 'a>) -> Vec<Group<'k, 'a>> {
    fn root(links: &mut Vec<u32>, mut cell: u32) -> u32 {
        links.extend(links.len() as u32..=cell);
        while links[cell as usize] != cell {
            links[cell as usize] = links[links[cell as usize] as usize];
            cell = links[cell as usize];
        }
        cell
    }
    let (mut cells, mut links) = (Numbering::new(), Vec::new());
    for (_, steps) in &all {
        let first = root(&mut links, cells.number(steps[0].cell));
        for step in steps {
            let other = root(&mut links, cells.number(step.cell));
            links[other as usize] = first;
        }
    }
    let (mut roots, mut groups) = (Numbering::new(), Vec::<Group>::new());
    for (access, steps) in all {
        let group = roots.number(root(&mut links, cells.number(steps[0].cell))) as usize;
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push((access, steps));
    }
    groups
}

fn part<'a>(
    model: Builtin,
    name: Option<&Datum>,
    given: &'a Datum,
    group: Group<'_, 'a>,
) -> Part<Cells<'a>> {
    let (mut cells, mut names, mut seen) = (Numbering::new(), Vec::new(), Numbering::new());
    for step in group.iter().flat_map(|(_, steps)| steps) {
        let cell = cells.number(step.cell);
        names.extend((cell as usize == names.len()).then_some(step.cell));
        if !step.sets {
            seen.number((cell, step.value));
        }
    }
    let number = |cell, value| seen.find(&(cell, value)).unwrap_or(UNSEEN);
    let start = (0..).zip(&names).map(|(cell, name)| number(cell, initial(model, given, name)));
    let label = match (name, model) {
        (None, Builtin::MultiRegister) => {
            Some(Datum::List(names.iter().map(|&name| name.clone()).collect()).brief())
        }
        _ => name.map(Datum::brief),
    };
    let plain = Vec::with_capacity(group.len());
    let mut part = Part::new(label, Cells { model, given, initial: start.collect(), plain });
    for (access, plain) in group {
        let numbered = plain.iter().map(|step| {
            let cell = cells.number(step.cell);
            Step { sets: step.sets, cell, value: number(cell, step.value) }
        });
        let steps: SmallVec<[_; 2]> = numbered.collect();
        // If it may not have happened, and nothing saw what it set, then let it not have.
        let is_seen = steps.iter().any(|step| step.sets && step.value != UNSEEN);
        if access.output.is_some() || is_seen {
            let is_read_only = steps.iter().enumerate().all(|(at, step)| {
                !step.sets || steps[..at].contains(&Step { sets: false, ..*step })
            });
            part.push(access.index, access.call, Op { steps, is_read_only });
            part.model.plain.push(plain);
        }
    }
    part
}
