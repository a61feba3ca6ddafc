//! Loads code of any kind onto a device.

use std::any::Any;

use anyhow::{Result, bail};

use super::child::ChildDevice;
use super::{Backend, Device, Launch};
use crate::kernel::Code;

impl Backend {
    /// Code in another process is tried on the `harmless` launch, so that one that cannot run at all is an
    /// error rather than a finding. `name` is for messages.
    pub fn load(
        &self,
        name: &str,
        code: &Code,
        harmless: impl FnOnce() -> Launch,
    ) -> Result<Box<dyn Device>> {
        match code {
            Code::Cuda(cuda) => self.load_entry(cuda),
            Code::External(external) => Ok(Box::new(ChildDevice::new(name, external, harmless(), self)?)),
            Code::Host => bail!("{name} has no code for a device to load"),
        }
    }
}

impl dyn Device {
    /// How many configurations its autotuned kernels have had to choose from.
    pub fn configurations(&self) -> usize {
        self.child().map_or(0, ChildDevice::configurations)
    }

    pub fn child(&self) -> Option<&ChildDevice> {
        (self as &dyn Any).downcast_ref()
    }
}
