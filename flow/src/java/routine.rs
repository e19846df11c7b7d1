//! Calling the static method that a `LANGUAGE JAVA` routine names. It is found once, by the types of its parameters.

use std::sync::{Arc, PoisonError};

use esql_grammar::ast::Language;
use esql_interp::{Direction, ExternalRoutine, ExternalType, RoutineCall};
use esql_runtime::{Exception, Result, Type, Value};
use jni::Env;
use jni::objects::{JObject, JObjectArray};

use super::bridge::{self, Kept, Outcome, call, call_static, text_from};
use super::{Java, values};

const NOT_FOUND: i64 = 2943;
const THREW: i64 = 2917;
/// java.lang.reflect.Modifier.STATIC
const STATIC: i32 = 8;

pub struct Bound {
    /// The parameters that it was found for, and whether each is an array that gives a value back.
    shape: Vec<(Type, bool)>,
    returns: Option<Type>,
    method: Kept,
    /// The class of each parameter's value.
    classes: Vec<Kept>,
}

impl Java {
    pub fn call_routine(&self, call: RoutineCall) -> Result<Value> {
        let RoutineCall { routine, .. } = call;
        if routine.language != Language::Java {
            return Err(call.unconfigured());
        }
        let ExternalRoutine { name, external_name, .. } = routine;
        let bound = self.bound(routine).map_err(|fault| {
            Exception::recoverable(NOT_FOUND, format!("{name} cannot call the Java method {external_name}: {fault}"))
                .with_inserts([external_name.as_str().into()])
        })?;
        self.enter(|env| bound.invoke(env, routine, call.arguments)).map_err(|fault| {
            let class = fault.classes.first().map_or("", String::as_str);
            Exception::recoverable(THREW, format!("the Java method {external_name} failed: {fault}")).with_inserts([
                external_name.as_str().into(),
                class.into(),
                fault.text.as_str().into(),
            ])
        })
    }

    fn bound(&self, routine: &ExternalRoutine) -> Outcome<Arc<Bound>> {
        let methods = self.methods.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(bound) = methods.get(&routine.external_name).into_iter().flatten().find(|it| it.serves(routine)) {
            return Ok(bound.clone());
        }
        drop(methods);
        let shape = routine.parameters.iter().map(|it| Ok((scalar(it.data_type)?, it.direction != Direction::In)));
        let (shape, returns) = (shape.collect::<Outcome<_>>()?, routine.returns.map(scalar).transpose()?);
        let bound = Arc::new(self.enter(|env| self.find(env, &routine.external_name, shape, returns))?);
        let mut methods = self.methods.write().unwrap_or_else(PoisonError::into_inner);
        methods.entry(routine.external_name.clone()).or_default().push(bound.clone());
        Ok(bound)
    }

    fn find(&self, env: &mut Env, name: &str, shape: Vec<(Type, bool)>, returns: Option<Type>) -> Outcome<Bound> {
        let (class_name, method_name) = name.rsplit_once('.').ok_or_else(|| "it names no class".to_owned())?;
        let class = self.class(env, class_name)?.ok_or_else(|| {
            format!("the class {class_name} is in no jar of the project, and not on class-path in [java] of esql.toml")
        })?;
        let methods = call!(env, &class, "getMethods", "()[Ljava/lang/reflect/Method;")?.l()?;
        let mut others = String::new();
        for method in bridge::elements(env, methods)? {
            if text_from!(env, &method, "getName").as_deref() != Some(method_name) {
                continue;
            }
            if let Some(classes) = classes_if_fitting(env, &method, &shape, returns)? {
                return Ok(Bound { shape, returns, method: env.new_global_ref(method)?, classes });
            }
            others += &format!("; it has {}", text_from!(env, &method, "toString").unwrap_or_default());
        }
        let spell = |&(data_type, is_array): &(Type, bool)| {
            format!("{}{}", values::class_names(data_type)[0], if is_array { "[]" } else { "" })
        };
        let parameters = shape.iter().map(spell).collect::<Vec<_>>().join(", ");
        let result = returns.map_or("void", |data_type| values::class_names(data_type)[0]);
        Err(format!("the class has no public static {result} {method_name}({parameters}){others}").into())
    }
}

fn scalar(data_type: ExternalType) -> Outcome<Type> {
    match data_type {
        ExternalType::Scalar(Type::Interval) => Err("Java has no type for an INTERVAL".to_owned().into()),
        ExternalType::Scalar(data_type) => Ok(data_type),
        ExternalType::Field => {
            Err("a REFERENCE or ROW, which would be an MbElement, is not supported".to_owned().into())
        }
    }
}

fn classes_if_fitting(
    env: &mut Env,
    method: &JObject,
    shape: &[(Type, bool)],
    returns: Option<Type>,
) -> Outcome<Option<Vec<Kept>>> {
    let is_for = |env: &mut Env, class: &JObject, data_type| -> Outcome<bool> {
        let name = if class.is_null() { None } else { text_from!(env, class, "getTypeName") };
        Ok(name.is_some_and(|name| values::class_names(data_type).contains(&&*name)))
    };
    let declared = call!(env, method, "getParameterTypes", "()[Ljava/lang/Class;")?.l()?;
    let declared = bridge::elements(env, declared)?;
    let result = call!(env, method, "getReturnType", "()Ljava/lang/Class;")?.l()?;
    if call!(env, method, "getModifiers", "()I")?.i()? & STATIC == 0
        || declared.len() != shape.len()
        || !returns.map_or(Ok(true), |data_type| is_for(env, &result, data_type))?
    {
        return Ok(None);
    }
    let mut classes = Vec::new();
    for (class, &(data_type, is_array)) in declared.into_iter().zip(shape) {
        let class = if is_array { call!(env, &class, "getComponentType", "()Ljava/lang/Class;")?.l()? } else { class };
        if !is_for(env, &class, data_type)? {
            return Ok(None);
        }
        classes.push(env.new_global_ref(class)?);
    }
    Ok(Some(classes))
}

impl Bound {
    fn serves(&self, routine: &ExternalRoutine) -> bool {
        let wanted = routine.parameters.iter().map(|it| (it.data_type, it.direction != Direction::In));
        routine.returns == self.returns.map(ExternalType::Scalar)
            && wanted.eq(self.shape.iter().map(|&(data_type, is_array)| (ExternalType::Scalar(data_type), is_array)))
    }

    fn invoke(&self, env: &mut Env, routine: &ExternalRoutine, arguments: &mut [Value]) -> Outcome<Value> {
        let given = JObjectArray::<JObject>::new(env, arguments.len(), JObject::null())?;
        for (place, (parameter, class)) in routine.parameters.iter().zip(&self.classes).enumerate() {
            let value = if parameter.direction == Direction::Out { &Value::Null } else { &arguments[place] };
            let mut object = values::to_java(env, value, self.shape[place].0, class)?;
            if parameter.direction != Direction::In {
                let array = call_static!(
                    env,
                    "java/lang/reflect/Array",
                    "newInstance",
                    "(Ljava/lang/Class;I)Ljava/lang/Object;",
                    &**class,
                    1i32
                )?;
                let array = env.cast_local::<JObjectArray>(array.l()?)?;
                array.set_element(env, 0, object)?;
                object = array.into();
            }
            given.set_element(env, place, object)?;
        }
        let none = JObject::null();
        let result = call!(
            env,
            &*self.method,
            "invoke",
            "(Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;",
            &none,
            &given
        )?;
        for (place, &(data_type, _)) in self.shape.iter().enumerate().filter(|(_, (_, is_array))| *is_array) {
            let array = given.get_element(env, place)?;
            let object = env.cast_local::<JObjectArray>(array)?.get_element(env, 0)?;
            arguments[place] = values::from_java(env, object, data_type)?;
        }
        self.returns.map_or(Ok(Value::Null), |data_type| values::from_java(env, result.l()?, data_type))
    }
}
