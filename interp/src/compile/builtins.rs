//! Calls of built-in functions. Most go to the standard library; those that see fields, lists or the VM are
//! compiled here.

use esql_grammar::Span;
use esql_grammar::ast::{Expr, ExprKind, Ident};
use esql_runtime::{Exception, Type, Value};
use esql_stdlib::{Builtin, Context, Returns};

use super::expression::common_type;
use super::operator::FOLDED_BYTES;
use super::select::is_aggregate;
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{BuiltinCall, Divisor, EvalForm, FieldFact, FieldReg, Op, Places, SqlPart};

const SQL_STATUS: [(&str, SqlPart, Type); 4] = [
    ("SQLSTATE", SqlPart::State, Type::Character),
    ("SQLCODE", SqlPart::Code, Type::Integer),
    ("SQLNATIVEERROR", SqlPart::NativeError, Type::Integer),
    ("SQLERRORTEXT", SqlPart::ErrorText, Type::Character),
];

/// "Broker properties that are accessible from ESQL and Java"
const PROPERTIES: &[&str] = &[
    "AdditionalInstances",
    "ApplicationLabel",
    "BrokerDataSource",
    "BrokerDataSourceUserId",
    "BrokerName",
    "BrokerUserId",
    "BrokerVersion",
    "CommitCount",
    "CommitInterval",
    "CoordinatedTransaction",
    "DataSource",
    "DataSourceUserId",
    "ExecutionGroupLabel",
    "ExecutionGroupName",
    "Family",
    "LibraryLabel",
    "MessageFlowLabel",
    "MessageOptions",
    "NodeLabel",
    "NodeType",
    "ProcessId",
    "QueueManagerName",
    "ThrowExceptionOnDatabaseError",
    "Transaction",
    "TreatWarningsAsErrors",
    "WorkPath",
];

/// IBM's functions that compile, and throw when they run.
const UNSUPPORTED: [&str; 4] =
    ["CONTEXTREFERENCE", "CONTEXT FIELD", "CONTEXTINVOCATIONNODE", "CHANGEIDENTIFIERTIMEOUT"];

/// Whether the language has a function of this name, which is in upper case.
pub(super) fn is_builtin(name: &str) -> bool {
    esql_stdlib::lookup(name).is_some() || UNSUPPORTED.contains(&name) || is_aggregate(name)
}

/// Whether the language gives this name a value without brackets.
pub(super) fn is_provided(name: &str) -> bool {
    PROPERTIES.contains(&name)
        || SQL_STATUS.iter().any(|status| status.0.eq_ignore_ascii_case(name))
        || esql_stdlib::constants::constant(name).is_some()
        || esql_stdlib::lookup(name).is_some_and(|builtin| builtin.bare && !builtin.documentation_only)
}

impl Compiler<'_> {
    pub(super) fn provided(&mut self, name: &str, span: Span) -> Compiling<Typed> {
        if let Some(value) = esql_stdlib::constants::constant(name) {
            return Ok(self.constant(value));
        }
        match PROPERTIES.iter().find(|property| **property == name) {
            Some(name) => Ok(self.result(self.mark(), None, |dst| Op::Property { dst, name })),
            None => self.builtin_call(&name.to_ascii_uppercase(), &[], span),
        }
    }

    pub(super) fn unknown_routine(&mut self, name: &Ident) -> super::Reported {
        let reported =
            self.error(name.span, "unknown-routine", format!("there is no function or procedure called {}", name.text));
        match self.symbols.advice_on_routine(&name.text) {
            Some(advice) => self.help(reported, advice),
            None => reported,
        }
    }

    /// `name` is in upper case.
    pub(super) fn builtin_call(&mut self, name: &str, args: &[Expr], span: Span) -> Compiling<Typed> {
        let mark = self.mark();
        let mut inspect = |field: &Expr, what, data_type| {
            let field = self.field_argument(field)?;
            Ok(self.result(mark, Some(data_type), |dst| Op::Inspect { dst, what, field }))
        };
        match (name, args) {
            ("FIELDNAME", [field]) => inspect(field, FieldFact::Name, Type::Character),
            ("FIELDNAMESPACE", [field]) => inspect(field, FieldFact::Namespace, Type::Character),
            ("FIELDTYPE", [field]) => inspect(field, FieldFact::Type, Type::Integer),
            ("LASTMOVE", [field]) => inspect(field, FieldFact::LastMove, Type::Boolean),
            ("FIELDVALUE", [field]) => self.value(field),
            ("BITSTREAM", [field]) => {
                let field = self.field_argument(field)?;
                Ok(self.result(mark, Some(Type::Blob), |dst| Op::AsBitStream { dst, field, clauses: Box::default() }))
            }
            ("SAMEFIELD", [a, b]) => {
                let (a, b) = (self.field_argument(a)?, self.field_argument(b)?);
                Ok(self.result(mark, Some(Type::Boolean), |dst| Op::SameField { dst, a, b }))
            }
            ("CARDINALITY", [list]) => self.cardinality(list),
            ("EXISTS", [list]) => self.has_members(list, false),
            ("SINGULAR", [list]) => self.has_members(list, true),
            ("THE", [list]) => self.first_value(list),
            ("COALESCE", [_, ..]) => self.coalesce(args),
            ("EVAL", [text]) => self.eval(text, EvalForm::Value),
            _ if UNSUPPORTED.contains(&name) => {
                self.always_fails(span, "unsupported", unsupported(&format!("the function {name}")));
                Ok(Typed::null())
            }
            (_, []) if let Some(&(_, part, data_type)) = SQL_STATUS.iter().find(|status| status.0 == name) => {
                Ok(self.result(mark, Some(data_type), |dst| Op::SqlStatus { dst, part }))
            }
            _ if is_aggregate(name) => {
                Err(self.error(span, "misplaced-aggregate", format!("{name} can only be the one column of a SELECT")))
            }
            _ => match esql_stdlib::lookup(name) {
                Some(builtin)
                    if !builtin.documentation_only && (builtin.min_args..=builtin.max_args).contains(&args.len()) =>
                {
                    self.library_call(builtin, args)
                }
                Some(builtin) => {
                    let reported = self.error(
                        span,
                        "argument-count",
                        format!("{name} cannot take {}", super::call::arguments(args.len())),
                    );
                    Err(self.help(reported, format!("it is written {}", builtin.syntax)))
                }
                None => Err(self.unknown_routine(&Ident { text: name.into(), span })),
            },
        }
    }

    /// A register for an argument that should be a field. Any other value is put in a field of its own.
    pub(super) fn field_argument(&mut self, argument: &Expr) -> Compiling<FieldReg> {
        if let Some(syntax) = self.as_field(argument)? {
            return self.compile_path(syntax).map(|path| self.find(path));
        }
        if let ExprKind::Call(call) = &argument.kind
            && let Some(field) = self.call_for_reference(call, argument.span)?
        {
            return Ok(field);
        }
        self.materialize(argument)
    }

    fn coalesce(&mut self, args: &[Expr]) -> Compiling<Typed> {
        let (dst, done) = (self.register(), self.label());
        let mut values = Vec::new();
        for argument in args {
            if !values.is_empty() {
                self.emit(Op::JumpIfNull { null: false, a: dst.into(), to: done });
            }
            values.push(self.value_into(dst, argument)?);
        }
        self.place(done);
        Ok(Typed::in_register(dst, common_type(&values)))
    }

    fn library_call(&mut self, builtin: &'static Builtin, args: &[Expr]) -> Compiling<Typed> {
        let mark = self.mark();
        let values = self.values(args)?;
        if let Some(folded) = self.fold_call(builtin, &values) {
            return Ok(self.constant(folded));
        }
        let data_type = match builtin.returns {
            Returns::Fixed(data_type) => Some(data_type),
            Returns::FirstArgument => values[0].data_type,
            Returns::Unknown => None,
        };
        self.release(mark);
        let dst = self.register();
        let is_text = |value: &Typed| value.data_type == Some(Type::Character);
        self.emit(match (builtin.name(), &values[..]) {
            ("LENGTH", [a]) if is_text(a) => Op::Length { dst, a: a.operand },
            ("SUBSTRING FROM", &[text, from, length])
                if let (Some(source), Some(at), Some(1)) =
                    (text.operand.register(), self.integer_register(from), self.integer_constant(length))
                    && is_text(&text) =>
            {
                Op::CharacterAt { dst, source, at }
            }
            ("SUBSTRING FROM", [source, from, length]) if is_text(source) => {
                Op::Substring { dst, source: source.operand, from: from.operand, length: length.operand }
            }
            ("POSITION IN", [wanted, source])
                if let Some(wanted) = wanted.operand.register()
                    && let Some(Value::Character(alphabet)) = self.constant_value(source.operand)
                    && alphabet.len() < 256 =>
            {
                let place = |byte| esql_stdlib::position(&char::from(byte as u8).to_string().into(), alphabet) as u8;
                Op::PositionAmong {
                    dst,
                    wanted,
                    source: source.operand,
                    places: Box::new(Places(std::array::from_fn(place))),
                }
            }
            ("MOD", &[a, b])
                if let (Some(a), Some(b)) =
                    (self.integer_register(a), self.integer_constant(b).and_then(Divisor::new)) =>
            {
                Op::ModConstant { dst, a, b }
            }
            _ => Op::Builtin {
                dst,
                call: Box::new(BuiltinCall { builtin, arguments: values.iter().map(|value| value.operand).collect() }),
            },
        });
        Ok(Typed::in_register(dst, data_type))
    }

    fn fold_call(&self, builtin: &Builtin, values: &[Typed]) -> Option<Value> {
        let arguments: Option<Vec<_>> = values.iter().map(|value| self.constant_value(value.operand)).collect();
        // A large count would make REPLICATE or SPACE slow to compile.
        let is_small =
            |value: &&Value| !matches!(value, Value::Integer(count) if *count > 4096) && value.byte_len() < 4096;
        let arguments = arguments.filter(|arguments| {
            builtin.pure && (builtin.name().starts_with("BIT") || arguments.iter().all(is_small))
        })?;
        (builtin.call)(&mut Context::default(), &arguments).ok().filter(|value| value.byte_len() < FOLDED_BYTES)
    }
}

pub(super) fn unsupported(what: &str) -> Box<Exception> {
    Exception::recoverable(2111, format!("{what} is not supported"))
}
