//! A session's grab of a body: the request, its confirmation and its release.

use std::sync::Arc;

use tangere_engine::geometry::MassProperties;
use tangere_engine::haptics::Order;
use tangere_engine::math::Vector;
use tangere_engine::realtime::Grab;
use tangere_engine::world::Motion;
use tangere_proto::couple_response::Response;
use tangere_proto::{self as proto, Grabbed, Released};
use tonic::Status;

use super::Session;
use crate::server::catalog::Catalog;

impl Session {
    pub(crate) fn grabbed(&self) -> Option<&str> {
        let (name, holds) = self.grabbed.as_ref()?;
        holds.then_some(name)
    }

    /// Checks a request, and asks for its grab.
    pub(crate) fn ask_grab(&mut self, catalog: &Catalog, grab: &proto::Grab) -> Result<(), Status> {
        if self.is_faulted() {
            let advice = "the device is in fault; send `clear_fault` first";
            return Err(Status::failed_precondition(advice));
        }
        let soft = catalog.is_soft(&grab.body);
        let (id, name, mass) = if soft {
            // A grasp has no mass of its own, and none is read in first order.
            let mass = MassProperties::principal(1.0, Vector::repeat(1.0));
            (Grab::TISSUE, grab.body.as_str().into(), mass)
        } else {
            let (id, body) = catalog.body_that_is(Motion::Dynamic, &grab.body)?;
            (id, body.name.clone(), body.model.mass)
        };
        let order = proto::known::<proto::Order>("order", grab.order)?.into();
        let limited = self.gains.limiting(Default::default());
        let mut requested = grab.gains.unwrap_or_default().over(limited)?;
        if grab.force_only || soft {
            (requested.angular_stiffness, requested.angular_damping) = (Some(0.0), Some(0.0));
        }
        let point = match (grab.point, grab.body_point) {
            (None, None) => None,
            (Some(point), None) => Some(self.input.convention.point("point", point)?),
            (None, point) => Some(proto::point("body_point", point)?),
            _ => {
                return Err(Status::invalid_argument(
                    "give `point` or `body_point`, not both",
                ));
            }
        };
        let spared = grab.weight_compensation.unwrap_or(1.0);
        let grab = Grab {
            serial: 0,
            body: id,
            revision: catalog.revision,
            point,
            ends: None,
            order: if soft { Order::First } else { order },
            requested,
            device: self.gains.device(),
            mass,
            weight_compensation: proto::within("weight_compensation", spared, 0.0, 1.0)?,
        };
        self.grab(name, grab);
        Ok(())
    }

    /// Asks for a grab in place of the present one. Its serial is filled in here.
    pub(crate) fn grab(&mut self, name: Arc<str>, grab: Grab) {
        self.release(true);
        self.grabs += 1;
        let serial = self.grabs;
        self.device_input.grab = Some(Grab { serial, ..grab });
        self.grabbed = Some((name, false));
        self.publish();
    }

    pub(crate) fn release(&mut self, requested: bool) {
        if let Some((name, _)) = self.grabbed.take() {
            let body = name.to_string();
            (self.notices).push(Response::Released(Released { body, requested }));
            self.device_input.grab = None;
            self.publish();
        }
    }

    /// Tells the client when its grab has taken hold, and when it has ended.
    pub(super) fn follow_grab(&mut self, now: f64) {
        let Some((name, holds)) = &mut self.grabbed else {
            return;
        };
        match self.output.grab {
            _ if self.output.grab_serial != self.grabs => {}
            None => self.release(false),
            Some(link) if !std::mem::replace(holds, true) => {
                self.grabbed_at = now;
                let gains = self.input.workspace.scale().gains_at_hand(link.gains);
                let (body, gains) = (name.to_string(), Some(gains.into()));
                (self.notices).push(Response::Grabbed(Grabbed { body, gains }));
            }
            Some(_) => {}
        }
    }
}
