//! Building fields on demand from what the parser finds.
//!
//! A `Stage` is a reader that holds the parser's state at one member of a sequence, so a place needs only an offset.
//! The occurrences of an array share a stage, which is what lets them fold into pages and be parsed again.

use std::sync::{Arc, OnceLock};

use esql_runtime::domain::BitStream;
use esql_runtime::names::Name;
use esql_runtime::source::Source;
use esql_runtime::tree::{Builder, OriginId, Place, Reach, Reader, Rest, Span, Tree, Unread};
use esql_runtime::{Exception, Result, Value, field_type};

use crate::cache::{CACHE, Cache};
use crate::infoset::{Infoset, Item};
use crate::model::Model;
use crate::parse::{Cursor, Event, Mode, Progress, Step};

/// A message up to this size is parsed in one step, and an array so many bytes at a time.
const BATCH_BYTES: u64 = 8 << 10;
/// The state of a place that is after its stage's member. Any other counts the occurrences passed since the stage.
const AFTER_MEMBER: u32 = u32::MAX;

struct Document {
    model: Arc<Model>,
    bit_stream: BitStream,
    encoding: i64,
    mode: Mode,
    fault: OnceLock<Box<Exception>>,
}

struct Stage {
    document: Arc<Document>,
    cursor: Cursor,
    infoset: Infoset,
}

pub fn open(model: Arc<Model>, bit_stream: BitStream, encoding: i64, validates: bool) -> Arc<dyn Reader> {
    let mut infoset = Infoset::default();
    infoset.begin(&model);
    let document =
        Document { model, bit_stream, encoding, mode: Mode { explains: false, validates }, fault: OnceLock::new() };
    Arc::new(Stage { document: Arc::new(document), cursor: Cursor::Start, infoset })
}

impl Document {
    /// The first fault of the message. It is parsed again from its start, which counts the records too.
    #[cold]
    fn fault(&self) -> Box<Exception> {
        let mut progress = Progress::default();
        progress.cursor = Cursor::Start;
        progress.infoset.begin(&self.model);
        let (source, mode) = (&self.bit_stream.source, Mode { explains: true, ..self.mode });
        if let Some(known) = self.fault.get() {
            return known.clone();
        }
        let exception = match progress.run(&self.model, source, mode, |_, _| true) {
            Err(unreadable) => return unreadable,
            Ok(Err(Some(fault))) => {
                let mut exception = fault.exception();
                if fault.wants_carriage_return() && has_bare_line_feeds(source) {
                    exception.text += "; the message's lines end with LF alone, which %NL; would match";
                }
                exception.input = fault.is_in_text.then(|| source.place(fault.offset));
                exception
            }
            Ok(_) => Exception::parser(5807, "the message does not match its DFDL schema"),
        };
        self.fault.get_or_init(|| exception).clone()
    }
}

fn has_bare_line_feeds(source: &Source) -> bool {
    source
        .window(0, BATCH_BYTES as usize)
        .is_ok_and(|start| start.bytes.contains(&b'\n') && !start.bytes.contains(&b'\r'))
}

impl Stage {
    fn cursor_at(&self, state: u32) -> Cursor {
        let Cursor::In(mut position) = self.cursor else { return self.cursor };
        if state == AFTER_MEMBER {
            return Cursor::In(position.after_member());
        }
        position.occurs.iter_mut().for_each(|occurs| occurs.passed += state);
        Cursor::In(position)
    }

    /// Gives whether it ended without a mismatch.
    #[inline]
    fn run(
        &self,
        progress: &mut Progress,
        cursor: Cursor,
        from: Place,
        take: impl FnMut(&Step, &mut Infoset) -> bool,
    ) -> Result<bool> {
        let Document { model, bit_stream, mode, .. } = &*self.document;
        (progress.cursor, progress.place) = (cursor, (from.offset, from.hint));
        progress.infoset.resume(&self.infoset);
        progress.run(model, &bit_stream.source, *mode, take).map(|outcome| outcome.is_ok())
    }

    /// As `run`, with the tree's buffers, for those who build nothing. Gives where it stopped.
    fn skip(&self, tree: &mut Tree, from: Place, mut take: impl FnMut(&Step, &mut Infoset) -> bool) -> Result<u64> {
        let mut cache = tree.take_cache::<Cache>(CACHE);
        let outcome = self.run(&mut cache.progress, self.cursor_at(from.state), from, &mut take);
        let end = cache.progress.place.0;
        tree.keep_cache(CACHE, cache);
        if outcome? { Ok(end) } else { Err(self.document.fault()) }
    }

    fn add_stage(&self, tree: &mut Tree, cursor: Cursor, infoset: Infoset) -> OriginId {
        tree.add_origin(Arc::new(Self { document: self.document.clone(), cursor, infoset }))
    }

    /// The place that parsing has come to, which is in this stage if it is still in its array.
    fn place_of(&self, tree: &mut Tree, progress: &Progress, origin: OriginId) -> Place {
        let (offset, hint) = progress.place;
        match (self.cursor.steady(), progress.cursor.steady()) {
            (Some((array, then)), Some((same, now))) if array == same => {
                let state = if now.needs_count(self.document.mode.validates) { now.passed - then.passed } else { 0 };
                Place { origin, offset, state, hint }
            }
            _ => Place {
                origin: self.add_stage(tree, progress.cursor, progress.infoset.clone()),
                offset,
                state: 0,
                hint,
            },
        }
    }

    fn is_in_own_array(&self, step: &Step) -> bool {
        matches!((self.cursor.steady(), step.before.steady()), (Some((array, _)), Some((same, _))) if array == same)
    }

    fn build(
        &self,
        builder: &mut Builder,
        progress: &mut Progress,
        names: &[Name],
        from: Place,
        reach: Reach,
    ) -> Result<Rest> {
        let len = self.document.bit_stream.source.len();
        // If that fails, the fault is met only by a path that goes as far.
        if matches!(self.cursor, Cursor::Start) && len <= BATCH_BYTES {
            let add_all = |_: &Step, infoset: &mut Infoset| {
                add_items(builder, names, &mut infoset.items, false);
                false
            };
            if self.run(progress, Cursor::Whole, from, add_all)? {
                return Ok(Rest::End(len));
            }
        }
        let mut left = match reach {
            Reach::Ahead => u32::MAX,
            Reach::AtMost(count) => count,
            Reach::Passing => 1,
        };
        let (mut has_added, mut entered, mut has_ended) = (false, None, false);
        let is_sound = self.run(progress, self.cursor_at(from.state), from, |step, infoset| {
            let items = &mut infoset.items[step.first_item..];
            has_ended = step.event == Event::Left || matches!(step.after, Cursor::End);
            match step.event {
                Event::Entered => entered = Some((*step.before, step.start.0, names[items[0].name.qualified as usize])),
                Event::Left => {}
                Event::Elements { .. } if items.is_empty() => return !has_added || self.is_in_own_array(step),
                Event::Elements { are_kept } => {
                    let is_repeatable = self.is_in_own_array(step);
                    let span = Span { origin: from.origin, start: step.start.0, end: step.end, hint: step.start.1 };
                    match items {
                        [item, children @ ..] if is_repeatable => add_occurrence(builder, names, item, children, span),
                        _ => add_items(builder, names, items, are_kept),
                    }
                    (has_added, left) = (true, left - 1);
                    return is_repeatable && left > 0 && step.end < from.offset + BATCH_BYTES;
                }
            }
            false
        })?;
        if !is_sound && !has_added {
            return Err(self.document.fault());
        }
        if has_ended {
            return Ok(Rest::End(progress.place.0));
        }
        let rest = self.place_of(builder.tree, progress, from.origin);
        let Some((before, start, name)) = entered else { return Ok(Rest::Unread(rest.into())) };
        let (field, after) = if matches!(before, Cursor::Start) {
            (builder.add(name, field_type::NAME, Value::Null), Rest::End(len))
        } else {
            let mut outside = progress.infoset.clone();
            _ = (outside.open.pop(), outside.items.pop());
            let origin = self.add_stage(builder.tree, before, outside);
            let field =
                builder.add_spanned(name, field_type::NAME, Value::Null, Span { origin, start, end: 0, hint: 0 });
            let place = Place { origin, offset: start, state: AFTER_MEMBER, hint: 0 };
            (field, Rest::Unread(Unread { place, after_open_field: true }))
        };
        builder.enter(field);
        builder.leave_unread(rest.into());
        Ok(after)
    }

    /// Lends the names and buffers that the tree keeps.
    fn with_cache<T>(&self, builder: &mut Builder, work: impl FnOnce(&mut Builder, &mut Progress, &[Name]) -> T) -> T {
        let names = Cache::names(builder.tree, &self.document.model);
        let mut cache = builder.tree.take_cache::<Cache>(CACHE);
        let outcome = work(builder, &mut cache.progress, &names);
        builder.tree.keep_cache(CACHE, cache);
        outcome
    }
}

impl Reader for Stage {
    fn bit_stream(&self) -> &BitStream {
        &self.document.bit_stream
    }

    fn encoding(&self) -> Option<i64> {
        Some(self.document.encoding)
    }

    fn read(&self, builder: &mut Builder, from: Place, reach: Reach) -> Result<Rest> {
        self.with_cache(builder, |builder, progress, names| self.build(builder, progress, names, from, reach))
    }

    fn skip_field(&self, tree: &mut Tree, at: Place) -> Result<u64> {
        let mut depth = 0;
        self.skip(tree, Place { state: 0, ..at }, |step, _| {
            depth += step.event.deepens_by();
            depth > 0
        })
    }

    fn skip_rest(&self, tree: &mut Tree, from: Place) -> Result<u64> {
        let mut depth = 0;
        self.skip(tree, from, |step, _| {
            depth += step.event.deepens_by();
            depth >= 0
        })
    }

    fn pass(&self, tree: &mut Tree, from: Place, admit: &mut dyn FnMut(Name, u32, u64) -> bool) -> Option<u64> {
        // Only the offset of a gap moves on, so nothing else may change.
        let Document { model, mode, .. } = &*self.document;
        self.cursor.steady().filter(|(_, occurs)| !occurs.needs_count(mode.validates) && !model.has_bits)?;
        let (names, mut end) = (Cache::names(tree, model), None);
        let mut cache = tree.take_cache::<Cache>(CACHE);
        // A fault is met again by whoever reads on.
        _ = self.run(&mut cache.progress, self.cursor, from, |step, infoset| {
            let Some(item) = infoset.items.get(step.first_item) else { return step.after.steady().is_some() };
            let is_admitted = admit(names[item.name.qualified as usize], kind_of(item), step.start.0);
            end = is_admitted.then_some(step.end).or(end);
            is_admitted
        });
        tree.keep_cache(CACHE, cache);
        end
    }

    fn reopen(&self, builder: &mut Builder, Span { origin, start, hint, .. }: Span) -> Result<Option<Unread>> {
        self.with_cache(builder, |builder, progress, names| {
            let mut is_open = false;
            let is_sound =
                self.run(progress, self.cursor, Place { origin, offset: start, state: 0, hint }, |step, infoset| {
                    is_open = step.event == Event::Entered;
                    add_items(builder, names, infoset.items.get_mut(step.first_item + 1..).unwrap_or_default(), false);
                    false
                })?;
            if !is_sound {
                return Err(self.document.fault());
            }
            Ok(is_open.then(|| self.place_of(builder.tree, progress, origin).into()))
        })
    }
}

impl Event {
    fn deepens_by(self) -> i32 {
        i32::from(self == Self::Entered) - i32::from(self == Self::Left)
    }
}

#[inline]
fn kind_of(item: &Item) -> u32 {
    if item.value.is_some() { field_type::NAME_VALUE } else { field_type::NAME }
}

/// Adds whole siblings. Their values are taken, unless they `are_kept`.
fn add_items(builder: &mut Builder, names: &[Name], mut items: &mut [Item], are_kept: bool) {
    while let Some((item, rest)) = items.split_first_mut() {
        let (name, kind) = (names[item.name.qualified as usize], kind_of(item));
        let field = builder.add(name, kind, value_of(item, are_kept));
        items = rest;
        if item.size > 1 {
            let children;
            (children, items) = items.split_at_mut(item.size as usize - 1);
            builder.enter(field);
            add_items(builder, names, children, are_kept);
            builder.leave(0, 0);
        }
    }
}

/// Adds an occurrence of an array, which can be parsed again from `span`.
#[inline(always)]
fn add_occurrence(builder: &mut Builder, names: &[Name], item: &mut Item, children: &mut [Item], span: Span) {
    let field = builder.add_spanned(names[item.name.qualified as usize], kind_of(item), value_of(item, false), span);
    builder.enter(field);
    add_items(builder, names, children, false);
    builder.leave(span.end, span.hint);
}

#[inline(always)]
fn value_of(item: &mut Item, is_kept: bool) -> Value {
    if is_kept { item.value.clone() } else { item.value.take() }.unwrap_or_default()
}
