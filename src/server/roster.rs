//! The registry of attached devices: each one's port, tool and status.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tangere_engine::realtime::MAX_DEVICES;
use tangere_proto::{DeviceStatus, Restraint};
use tangere_scene::import::quoted;
use tonic::Status;

use super::access::Scope;
use super::locked;

const MAX_LABEL_BYTES: usize = 128;

#[derive(Clone, Default)]
pub(crate) struct Roster(Arc<Mutex<Attachments>>);

#[derive(Default)]
struct Attachments {
    ports: [Option<DeviceStatus>; MAX_DEVICES],
    /// The name of the token that took each port.
    tokens: [Option<String>; MAX_DEVICES],
    /// By tool, for each that a real robot reports on.
    restraints: HashMap<String, Option<Restraint>>,
    /// How many devices have ever attached.
    count: u64,
    /// True while no device may hold a tool.
    recalled: bool,
}

/// Keeps the tools from all devices until it is dropped.
pub(crate) struct ToolLock(Roster);

impl Drop for ToolLock {
    fn drop(&mut self) {
        locked(&self.0.0).recalled = false;
    }
}

fn recalled() -> Status {
    Status::aborted("another scene was chosen; attach again to one of its tools")
}

/// A device's claim on a port and a tool, given up when dropped.
pub(crate) struct PortClaim {
    roster: Roster,
    pub(crate) port: usize,
    /// Counted from 1.
    pub(crate) device: u64,
}

impl Roster {
    /// An empty `tool` is none.
    pub(crate) fn claim(
        &self,
        label: &str,
        tool: &str,
        scope: &Scope,
    ) -> Result<PortClaim, Status> {
        let mut attachments = locked(&self.0);
        if attachments.recalled && !tool.is_empty() {
            return Err(recalled());
        }
        let mut present = attachments.ports.iter().flatten();
        if let Some(holder) = present.find(|it| !tool.is_empty() && it.tool == tool) {
            let holder = match holder.label.as_str() {
                "" => "another client".to_owned(),
                label => format!("another client, {}", quoted(label)),
            };
            return Err(Status::failed_precondition(format!(
                "the tool {} is held by {holder}; close that stream, or choose another tool",
                quoted(tool)
            )));
        }
        let Some(port) = attachments.ports.iter().position(Option::is_none) else {
            return Err(Status::resource_exhausted(format!(
                "{MAX_DEVICES} devices are attached, which is the limit; close a stream first"
            )));
        };
        let taken = (attachments.ports.iter().zip(&attachments.tokens))
            .filter(|(port, token)| port.is_some() && **token == scope.token);
        scope.may_take("devices", taken.count(), MAX_DEVICES)?;
        attachments.tokens[port].clone_from(&scope.token);
        attachments.ports[port] = Some(DeviceStatus {
            label: label.to_owned(),
            tool: tool.to_owned(),
            ..DeviceStatus::default()
        });
        attachments.count += 1;
        Ok(PortClaim {
            roster: self.clone(),
            port,
            device: attachments.count,
        })
    }

    /// Waits until each device that holds a tool has noticed, and has let go.
    pub(crate) async fn recall_tools(&self) -> ToolLock {
        locked(&self.0).recalled = true;
        let recall = ToolLock(self.clone());
        while self.devices().iter().any(|it| !it.tool.is_empty()) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        recall
    }

    /// Lets one real robot hold back the operator of a tool.
    pub(crate) fn claim_restraint(&self, tool: &str) -> Result<RestraintClaim, Status> {
        let restraints = &mut locked(&self.0).restraints;
        if restraints.contains_key(tool) {
            let advice = format!(
                "a robot already reports on the tool {}; end that stream first",
                quoted(tool)
            );
            return Err(Status::failed_precondition(advice));
        }
        restraints.insert(tool.to_owned(), None);
        Ok(RestraintClaim(self.clone(), tool.to_owned()))
    }

    pub(crate) fn restraint(&self, tool: &str) -> Option<Restraint> {
        *locked(&self.0).restraints.get(tool)?
    }

    pub(crate) fn devices(&self) -> Vec<DeviceStatus> {
        locked(&self.0).ports.iter().flatten().cloned().collect()
    }

    /// Each device with its port.
    pub(crate) fn attached(&self) -> Vec<(usize, DeviceStatus)> {
        let ports = locked(&self.0).ports.clone().into_iter().enumerate();
        ports.filter_map(|(port, it)| Some((port, it?))).collect()
    }
}

/// Dropping it frees the tool's operator.
pub(crate) struct RestraintClaim(Roster, String);

impl RestraintClaim {
    pub(crate) fn set(&self, restraint: Option<Restraint>) {
        locked(&self.0.0)
            .restraints
            .insert(self.1.clone(), restraint);
    }
}

impl Drop for RestraintClaim {
    fn drop(&mut self) {
        locked(&self.0.0).restraints.remove(&self.1);
    }
}

impl PortClaim {
    /// Fails if the device must give up its tool.
    pub(crate) fn check(&self) -> Result<(), Status> {
        let attachments = locked(&self.roster.0);
        let holds = attachments.ports[self.port]
            .iter()
            .any(|it| !it.tool.is_empty());
        match attachments.recalled && holds {
            true => Err(recalled()),
            false => Ok(()),
        }
    }

    /// Brings the device's entry up to date.
    pub(crate) fn report(&self, update: impl FnOnce(&mut DeviceStatus)) {
        locked(&self.roster.0).ports[self.port].as_mut().map(update);
    }
}

impl Drop for PortClaim {
    fn drop(&mut self) {
        locked(&self.roster.0).ports[self.port] = None;
    }
}

pub(crate) fn check_label(label: &str) -> Result<(), Status> {
    let advice = || format!("label is over the limit of {MAX_LABEL_BYTES} bytes; shorten it");
    (label.len() <= MAX_LABEL_BYTES)
        .then_some(())
        .ok_or_else(|| Status::invalid_argument(advice()))
}
