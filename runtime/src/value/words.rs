//! Cloning and moving a value as three words.
//!
//! The compiler moves a value with one wide load. That stalls the processor if the value was written just before,
//! in narrower pieces, which is what an interpreter does all the time. Three separate loads do not stall.

#![allow(unsafe_code)]

use std::mem::{self, ManuallyDrop, MaybeUninit};

use super::Value;

impl Value {
    /// `*self = value`
    #[inline(always)]
    pub fn set(&mut self, value: Value) {
        let value = ManuallyDrop::new(value);
        if self.may_own_memory() {
            self.release();
        }
        // SAFETY: `value` is never dropped, so the copy is its only owner.
        mem::forget(mem::replace(self, unsafe { value.duplicate() }));
    }

    /// `*self = Value::Null`
    #[inline(always)]
    pub fn clear(&mut self) {
        if self.may_own_memory() {
            self.release();
        }
        mem::forget(mem::take(self));
    }

    #[inline(never)]
    fn release(&mut self) {
        *self = Self::Null;
    }

    /// Counts one more owner of the memory that this value shares.
    #[inline(never)]
    fn add_owner(&self) {
        match self {
            Self::Character(text) => mem::forget(text.clone()),
            Self::Decimal(decimal) => mem::forget(decimal.clone()),
            Self::Blob(bytes) | Self::Bit(bytes) => mem::forget(bytes.clone()),
            _ => {}
        }
    }

    /// As `ptr::read`: the caller sees to it that memory owned by the value is not freed twice.
    #[inline(always)]
    unsafe fn duplicate(&self) -> Self {
        type Word = MaybeUninit<u64>;
        const { assert!(align_of::<Value>() >= align_of::<Word>()) };
        let words = std::ptr::from_ref(self).cast::<Word>();
        // SAFETY: `transmute` checks that a value is exactly three words, and `MaybeUninit` carries any bytes,
        // padding and pointers included. Volatile loads are the ones that the compiler may not merge.
        unsafe {
            mem::transmute::<[Word; 3], Self>([
                words.read_volatile(),
                words.add(1).read_volatile(),
                words.add(2).read_volatile(),
            ])
        }
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        if self.may_own_memory() {
            self.add_owner();
        }
        // SAFETY: a value owns memory only through `Arc`s, whose clones are the same bits with a higher count.
        unsafe { self.duplicate() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Bytes, Decimal};

    #[test]
    fn clones_are_counted_and_released() {
        let bytes = Bytes::from(vec![b'a'; 40]);
        let owners = || std::sync::Arc::strong_count(&bytes.buffer);
        let text = crate::Text::shared(&bytes, 0..40);
        for mut value in [Value::from(text), Value::Blob(bytes.clone()), Value::Bit(bytes.clone())] {
            let (before, mut slot) = (owners(), Value::from(Decimal::from_parts(1 << 100, 2)));
            slot.set(value.clone());
            assert_eq!((owners(), &slot), (before + 1, &value));
            slot.set(Value::Integer(1));
            value.clear();
            assert_eq!((owners(), value), (before - 1, Value::Null));
        }
        assert_eq!(owners(), 1);
    }
}
