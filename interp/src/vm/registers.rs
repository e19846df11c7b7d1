//! Reading and writing the values of a frame.

use esql_runtime::Value;

use crate::bytecode::{Operand, OperandKind, Reg};

pub(super) struct Registers<'a> {
    pub locals: &'a mut [Value],
    pub globals: &'a mut [Value],
    pub constants: &'a [Value],
}

impl Registers<'_> {
    #[inline(always)]
    pub fn get(&self, operand: Operand) -> &Value {
        match operand.kind() {
            OperandKind::Register(register) => &self.locals[usize::from(register.0)],
            OperandKind::Constant(index) => &self.constants[index],
            OperandKind::Global(index) => &self.globals[index],
        }
    }

    #[inline(always)]
    pub fn optional(&self, operand: Option<Operand>) -> Option<&Value> {
        operand.map(|operand| self.get(operand))
    }

    /// A register or a global.
    #[inline(always)]
    pub fn variable(&mut self, operand: Operand) -> &mut Value {
        match operand.kind() {
            OperandKind::Register(register) => &mut self.locals[usize::from(register.0)],
            OperandKind::Global(index) => &mut self.globals[index],
            OperandKind::Constant(_) => unreachable!("a constant is never assigned to"),
        }
    }

    /// Calls `action` with the values of `operands`, allocating only for a long list.
    #[inline(always)]
    pub fn with_all<T>(&self, operands: &[Operand], action: impl FnOnce(&[&Value]) -> T) -> T {
        const FEW: usize = 4;
        let (mut few, many): ([&Value; FEW], Vec<_>);
        action(if operands.len() <= FEW {
            few = [&Value::Null; FEW];
            few.iter_mut().zip(operands).for_each(|(value, &operand)| *value = self.get(operand));
            &few[..operands.len()]
        } else {
            many = operands.iter().map(|&operand| self.get(operand)).collect();
            &many
        })
    }
}

#[inline(always)]
pub(super) fn set(locals: &mut [Value], register: Reg, value: Value) {
    locals[usize::from(register.0)].set(value);
}
