//! What all the flows of a process share: settings, the data folder, and services that start when first needed.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use esql_runtime::{Exception, ExceptionKind, Result};

use super::threads::Activity;
use crate::database::DataSources;
use crate::java::Java;
use crate::locked;
use crate::settings::{DEFAULT_DATA, Settings};
use crate::user_trace::Describer;

pub struct Server {
    pub settings: Settings,
    pub databases: Arc<DataSources>,
    pub java: Arc<Java>,
    /// `--data`. It may not exist yet: see [`Server::data_folder`].
    pub data: PathBuf,
    /// `--http-port`, which overrules the settings.
    pub http_port: Option<u16>,
    /// `--until-idle`: the server ends when no input has work waiting.
    pub until_idle: bool,
    /// Set it before any flow is linked.
    pub keeps_statistics: bool,
    /// Makes what describes ESQL's statements in a user trace. Without it, they are left out.
    pub new_describer: Option<fn() -> Box<Describer>>,
    pub(super) activity: Activity,
    slots: Mutex<HashMap<TypeId, Arc<Slot>>>,
    /// In the order of their creation.
    created: Mutex<Vec<Arc<dyn Service>>>,
}

/// Each has its own lock, so that one service can ask for another while it is created.
type Slot = Mutex<Option<Arc<dyn Any + Send + Sync>>>;

/// Something of which a server has one, such as the queue store or the HTTP listener.
pub trait Service: Any + Send + Sync {
    /// After an error, the next request for the service tries again.
    fn create(server: &Arc<Server>) -> Result<Self>
    where
        Self: Sized;

    /// Called when flows that stopped to restart have done so, or never will.
    fn settle(&self) {}

    /// Called when every flow has stopped, the newest service first.
    fn stop(&self) {}
}

impl Server {
    pub fn new(settings: Settings) -> Result<Self, String> {
        Ok(Self {
            databases: Arc::new(DataSources::new(&settings)?),
            java: Java::new(&settings),
            settings,
            data: DEFAULT_DATA.into(),
            http_port: None,
            until_idle: false,
            keeps_statistics: false,
            new_describer: None,
            activity: Activity::default(),
            slots: Mutex::default(),
            created: Mutex::default(),
        })
    }

    /// This takes two locks. For each message, use [`Context::service`](super::Context::service).
    pub fn service<S: Service>(self: &Arc<Self>) -> Result<Arc<S>> {
        let slot = locked(&self.slots).entry(TypeId::of::<S>()).or_default().clone();
        let mut slot = locked(&slot);
        if let Some(service) = slot.clone().and_then(|service| service.downcast().ok()) {
            return Ok(service);
        }
        let service = Arc::new(S::create(self)?);
        locked(&self.created).push(service.clone());
        *slot = Some(service.clone());
        Ok(service)
    }

    /// The data folder, which is made if it is missing.
    pub fn data_folder(&self) -> Result<PathBuf> {
        std::fs::create_dir_all(&self.data).map(|()| self.data.clone()).map_err(|error| {
            let text = format!("cannot make the data folder {}: {error}", self.data.display());
            Exception::new(ExceptionKind::Configuration, 2112, text)
        })
    }

    pub(super) fn settle_services(&self) {
        let services = locked(&self.created).clone();
        services.iter().for_each(|service| service.settle());
    }

    pub(super) fn stop_services(&self) {
        let services = std::mem::take(&mut *locked(&self.created));
        services.iter().rev().for_each(|service| service.stop());
        locked(&self.slots).clear();
    }
}
