//! The elements that have been parsed or written so far, in document order, with the variables.
//!
//! It is a flat list, so backtracking only cuts it short.

use std::mem::{self, ManuallyDrop};

use esql_runtime::Value;

use crate::model::{ElementName, Model};

#[derive(Clone)]
pub struct Item {
    pub name: ElementName,
    /// The items of its subtree, itself included. 0 while it is open.
    pub size: u32,
    /// From 1 in an array, and otherwise 0.
    pub occurrence: u32,
    /// `None` for a complex element, and NULL for a nil one.
    pub value: Option<Value>,
}

#[derive(Clone, Default)]
pub struct Infoset {
    pub items: Vec<Item>,
    /// The elements that enclose the present place, outermost first.
    pub open: Vec<usize>,
    pub variables: Vec<Value>,
    /// What each assignment replaced.
    replaced: Vec<(usize, Value)>,
}

#[derive(Clone, Copy)]
pub struct Extent {
    pub items: usize,
    open: usize,
    replaced: usize,
}

impl Infoset {
    pub fn begin(&mut self, model: &Model) {
        self.items.clear();
        self.open.clear();
        self.replaced.clear();
        self.variables.clone_from(&model.variables);
    }

    /// As `clone_from`, in the memory that is there.
    pub fn resume(&mut self, other: &Self) {
        self.items.clone_from(&other.items);
        self.open.clone_from(&other.open);
        self.variables.clone_from(&other.variables);
        self.replaced.clear();
    }

    #[inline]
    pub fn enter(&mut self, name: ElementName, occurrence: u32) {
        self.open.push(self.items.len());
        self.items.push(Item { name, size: 0, occurrence, value: None });
    }

    /// Adds a whole simple element. Its value is stored by itself: an item that is put together first and then copied
    /// stalls the processor.
    #[inline(always)]
    pub fn add_leaf(&mut self, name: ElementName, occurrence: u32, value: Value) {
        let value = ManuallyDrop::new(value);
        let item = self.items.push_mut(Item { name, size: 1, occurrence, value: None });
        mem::forget(item.value.replace(ManuallyDrop::into_inner(value)));
    }

    #[inline]
    pub fn leave(&mut self) {
        if let Some(index) = self.open.pop() {
            self.items[index].size = (self.items.len() - index) as u32;
        }
    }

    /// Gives the innermost open element its value.
    #[inline]
    pub fn set_value(&mut self, value: Value) {
        if let Some(&index) = self.open.last() {
            self.items[index].value = Some(value);
        }
    }

    pub fn assign(&mut self, variable: usize, value: Value) {
        self.replaced.push((variable, mem::replace(&mut self.variables[variable], value)));
    }

    #[inline]
    pub fn extent(&self) -> Extent {
        Extent { items: self.items.len(), open: self.open.len(), replaced: self.replaced.len() }
    }

    #[inline]
    pub fn cut_back(&mut self, extent: Extent) {
        self.items.truncate(extent.items);
        self.open.truncate(extent.open);
        while self.replaced.len() > extent.replaced
            && let Some((variable, value)) = self.replaced.pop()
        {
            self.variables[variable] = value;
        }
    }

    /// The index after the subtree of an item.
    #[inline]
    pub fn end_of(&self, index: usize) -> usize {
        match self.items[index].size {
            0 => self.items.len(),
            size => index + size as usize,
        }
    }

    /// The item at `first` and its siblings before `end`.
    pub fn siblings(&self, first: usize, end: usize) -> impl Iterator<Item = usize> {
        let within = move |index: usize| (index < end).then_some(index);
        std::iter::successors(within(first), move |&index| within(self.end_of(index)))
    }

    /// Such as `Orders/record[5]/price`, with the number of the outermost array's occurrence.
    pub fn path(&self, model: &Model) -> String {
        let items = || self.open.iter().map(|&index| &self.items[index]);
        let step = |item: &Item| match (&model.names[item.name.qualified as usize][1], item.occurrence) {
            (name, 0) => name.to_string(),
            (name, occurrence) => format!("{name}[{occurrence}]"),
        };
        let path = items().map(step).collect::<Vec<_>>().join("/");
        match items().find(|item| item.occurrence > 0) {
            Some(record) => format!("{path} (record {})", record.occurrence),
            None if path.is_empty() => "the message".into(),
            None => path,
        }
    }
}
