//! The code behind a kernel: an entry of some GPU code, another process, or the caller's own.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Declaration, External, Image, Server, entry};
use crate::judge::contract::terms::Key;
use crate::ptx::{Entry, Module};

#[derive(Clone)]
pub enum Code {
    Cuda(Arc<Cuda>),
    External(Arc<External>),
    /// The caller brings the device.
    Host,
}

pub struct Cuda {
    pub image: Arc<Image>,
    /// The file's name, for messages.
    pub source: String,
    pub entry: Entry,
}

impl Code {
    pub fn cuda(&self) -> Option<&Arc<Cuda>> {
        match self {
            Code::Cuda(cuda) => Some(cuda),
            Code::External(_) | Code::Host => None,
        }
    }

    pub fn is_python(&self) -> bool {
        matches!(self, Code::External(external) if matches!(external.server, Server::Python(_)))
    }
}

impl Cuda {
    pub fn load(declaration: &Declaration) -> Result<Self> {
        let Declaration { spec, folder, images, .. } = declaration;
        let file = spec.source.as_ref().context("one of `source`, `python` and `command` is missing")?;
        let path = folder.folder().join(file);
        let source = Image::name(&path);
        let image = images.get(&path, &spec.build_options(folder), folder)?;
        let entry =
            entry::find(image.entries(), spec.entry.as_deref(), &source).context(Key::named("entry"))?;
        Ok(Cuda { entry: entry.clone(), image, source })
    }

    /// The parsed PTX, unless the code is a cubin.
    pub fn module(&self) -> Option<&Module> {
        match &*self.image {
            Image::Ptx { module, .. } => Some(module),
            Image::Cubin { .. } => None,
        }
    }

    /// Where the entry is declared, for messages. A cubin has no lines.
    pub fn declared_at(&self) -> String {
        match self.entry.line {
            0 => self.source.clone(),
            line => format!("{}:{line}", self.source),
        }
    }
}
