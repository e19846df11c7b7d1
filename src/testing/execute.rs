//! Running one test's module on a machine of its own, with time and chance fixed.

use std::cell::Cell;
use std::time::Duration;

use chrono::NaiveDateTime;
use esql_flow::SingleNode;
use esql_interp::Vm;
use esql_stdlib::{Clock, Context};

use super::Settings;
use super::case::Case;
use super::field::Field;
use super::flow::UnderTest;
use super::input::receive;
use super::outcome::Outcome;
use super::probe::Probe;
use super::programs::Compiled;
use crate::observe::Coverage;

pub fn execute(
    case: &Case,
    compiled: &Compiled,
    settings: Settings,
    coverage: Option<&mut Coverage>,
    trace: &mut String,
) -> Result<Outcome, String> {
    check_externals(case, compiled)?;
    let runs = compiled.flow().map_or_else(|| deploy(case, compiled).map(Runs::Module), |flow| Ok(Runs::Flow(flow)))?;
    let mut vm = Vm::default();
    vm.context = Context::new(Box::new(FixedClock(Cell::new(case.now))));
    vm.context.set_zone(case.zone.clone());
    vm.context.seed(case.seed);
    vm.tree.models = compiled.models();
    let usual = compiled.flow().map_or_default(UnderTest::parsing);
    let input = receive(&case.input, case.now, usual, &mut vm.tree)?;
    let mut probe = Probe::new(case, settings, coverage.map(|coverage| (coverage, compiled)), trace)?;
    let ran = input.and_then(|input| {
        input.pin(&mut vm.tree);
        let ran = match &runs {
            Runs::Module(node) => node.process(&mut vm, input, &mut probe),
            Runs::Flow(UnderTest { flow, input: at }) => flow.inject(*at, &mut vm, input, &mut probe),
        };
        if !case.expected.environment.is_empty() {
            probe.outcome.environment = Field::children_of(&mut vm.tree, input.environment)?;
        }
        ran
    });
    Ok(probe.finish(ran))
}

enum Runs<'p> {
    Module(SingleNode<'p>),
    Flow(&'p UnderTest),
}

fn check_externals(case: &Case, compiled: &Compiled) -> Result<(), String> {
    let is_declared = |name: &str| compiled.program().externals().any(|external| external.name == name);
    match case.subject.externals.iter().find(|(name, _)| !is_declared(name)) {
        Some((name, _)) => Err(format!("externals.{name}: the sources declare no EXTERNAL variable with that name")),
        None => Ok(()),
    }
}

fn deploy<'p>(case: &Case, compiled: &'p Compiled) -> Result<SingleNode<'p>, String> {
    let (subject, program) = (&case.subject, compiled.program());
    let mut node = SingleNode::new(program, compiled.module()?);
    node.mode = subject.mode.unwrap_or(node.mode);
    node.externals.extend(subject.externals.iter().cloned());
    match node.missing_externals().first().map(|external| &external.name) {
        Some(name) => Err(format!("the EXTERNAL variable {name} has no default; set `externals.{name}`")),
        None => Ok(node),
    }
}

/// Only SLEEP moves it, and at once.
struct FixedClock(Cell<NaiveDateTime>);

impl Clock for FixedClock {
    fn now(&self) -> NaiveDateTime {
        self.0.get()
    }

    fn sleep(&self, duration: Duration) -> bool {
        let later = chrono::TimeDelta::from_std(duration).ok().and_then(|by| self.now().checked_add_signed(by));
        later.map(|later| self.0.set(later)).is_some()
    }
}
