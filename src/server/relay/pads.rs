//! Conversions of the tissue's contact patches to and from the relay's messages.

use tangere_engine::math::Vector;
use tangere_engine::realtime::TissueUpdate;
use tangere_engine::tissue::{
    Answer, ContactPatch, Hold, MAX_PATCHES, MAX_SOFT_BODIES, Outcome, PatchTarget,
};
use tangere_proto::{self as proto, TissuePad, TissuePads};
use tonic::Status;

use super::wire;

/// No figure of a patch is larger.
const LARGEST: f64 = 1e15;

/// `grab_of` gives the device and the serial of a target that is one of the relay's grabs.
pub(super) fn write(
    outcome: &Outcome,
    grab_of: impl Fn(PatchTarget) -> Option<[u64; 2]>,
) -> TissuePads {
    let write = |pad: &ContactPatch| {
        let mut sent = TissuePad {
            soft_body: pad.soft_body as u32,
            point: Some(pad.point.into()),
            rounding: pad.rounding,
            anchor: Some(pad.anchor.into()),
            force: Some(pad.force.into()),
            velocity: Some(pad.velocity.into()),
            stiffness: pad.stiffness,
            damping: pad.damping,
            radius: Some(pad.radius).filter(|&it| it <= LARGEST),
            ..TissuePad::default()
        };
        match pad.patch_target {
            PatchTarget::Body(slot, _) => sent.slot = slot as u32,
            PatchTarget::Grasp(..) => [sent.device, sent.grab] = grab_of(pad.patch_target)?,
        }
        if let Hold::Contact {
            normal,
            friction,
            strength,
        } = pad.hold
        {
            (sent.normal, sent.friction) = (Some(normal.into()), friction);
            sent.strength = Some(strength).filter(|&it| it <= LARGEST);
        }
        Some(sent)
    };
    TissuePads {
        period_seconds: outcome.period,
        pads: outcome.answer.patches.iter().filter_map(write).collect(),
        failed: outcome.answer.failed,
    }
}

/// `target_of` gives what a device's grab is in the replica, if the device is still there.
pub(super) fn read(
    told: &TissuePads,
    target_of: impl Fn([u64; 2]) -> Option<PatchTarget>,
) -> Result<TissueUpdate, Status> {
    proto::at_most("pads", told.pads.len(), MAX_PATCHES)?;
    let mut answer = Answer {
        failed: told.failed,
        ..Answer::default()
    };
    for pad in &told.pads {
        let patch_target = match pad.grab {
            0 => Some(PatchTarget::Body(wire::slot(pad.slot)?.0, 0)),
            serial => target_of([pad.device, serial]),
        };
        answer
            .patches
            .extend(patch_target.map(|it| read_pad(pad, it)).transpose()?);
    }
    answer.patches.sort_by_key(|pad| pad.patch_target);
    let period = proto::within("period_seconds", told.period_seconds, 0.0, 1.0)?;
    Ok(TissueUpdate { answer, period })
}

fn read_pad(pad: &TissuePad, patch_target: PatchTarget) -> Result<ContactPatch, Status> {
    let vector = |field, value| proto::vector(field, value, LARGEST);
    let figure = |field, value| proto::within(field, value, 0.0, LARGEST);
    let radius = |it| proto::within("radius", it, f64::MIN_POSITIVE, LARGEST);
    let most = (MAX_SOFT_BODIES - 1) as f64;
    proto::within("soft_body", pad.soft_body.into(), 0.0, most)?;
    let mut hold = Hold::Bond;
    if pad.normal.is_some() {
        let normal = Vector::try_normalize(&vector("normal", pad.normal)?, 0.5);
        hold = Hold::Contact {
            normal: normal.ok_or_else(|| Status::invalid_argument("give a unit `normal`"))?,
            friction: figure("friction", pad.friction)?,
            strength: (pad.strength).map_or(Ok(f64::INFINITY), |it| figure("strength", it))?,
        };
    }
    Ok(ContactPatch {
        patch_target,
        soft_body: pad.soft_body as usize,
        point: vector("point", pad.point)?,
        rounding: figure("rounding", pad.rounding)?,
        anchor: vector("anchor", pad.anchor)?,
        force: vector("force", pad.force)?,
        velocity: vector("velocity", pad.velocity)?,
        stiffness: proto::within("stiffness", pad.stiffness, f64::MIN_POSITIVE, LARGEST)?,
        damping: figure("damping", pad.damping)?,
        radius: pad.radius.map_or(Ok(f64::INFINITY), radius)?,
        hold,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome() -> Outcome {
        let pad = |patch_target, hold| ContactPatch {
            patch_target,
            soft_body: 2,
            point: Vector::x(),
            rounding: 0.008,
            anchor: Vector::y(),
            force: Vector::z(),
            velocity: Vector::repeat(0.1),
            stiffness: 200.0,
            damping: 3.0,
            radius: 0.004,
            hold,
        };
        let contact = |strength| Hold::Contact {
            normal: Vector::z(),
            friction: 0.3,
            strength,
        };
        let mut outcome = Outcome::default();
        outcome.period = 0.01;
        outcome.answer.patches = vec![
            pad(PatchTarget::Body(2, 0), contact(1.5)),
            pad(PatchTarget::Body(3, 0), contact(f64::INFINITY)),
            pad(PatchTarget::Grasp(50, 7), Hold::Bond),
            pad(PatchTarget::Grasp(51, 7), Hold::Bond),
        ];
        outcome
    }

    #[test]
    fn pads_read_back_exactly_but_for_those_of_other_peoples_grabs() {
        let ours = PatchTarget::Grasp(50, 7);
        let told = write(&outcome(), |it| (it == ours).then_some([4, 1]));
        let heard = read(&told, |it| (it == [4, 1]).then_some(ours)).unwrap();
        assert_eq!(
            (&heard.answer.patches[..], heard.period),
            (&outcome().answer.patches[..3], 0.01)
        );
    }

    #[test]
    fn a_pad_that_makes_no_sense_is_refused_by_its_field() {
        type Damage = fn(&mut TissuePads);
        let damages: [(&str, Damage); 8] = [
            ("soft_body", |it| it.pads[0].soft_body = 64),
            ("slot", |it| it.pads[0].slot = 4096),
            ("stiffness", |it| it.pads[0].stiffness = 0.0),
            ("damping", |it| it.pads[0].damping = -1.0),
            ("normal", |it| {
                it.pads[0].normal = Some(Vector::zeros().into())
            }),
            ("force.x", |it| {
                it.pads[0].force = Some(Vector::repeat(f64::NAN).into())
            }),
            ("period_seconds", |it| it.period_seconds = f64::INFINITY),
            ("pads", |it| it.pads.resize(MAX_PATCHES + 1, it.pads[0])),
        ];
        for (field, damage) in damages {
            let mut told = write(&outcome(), |_| None);
            damage(&mut told);
            let refusal = read(&told, |_| None).map(drop).unwrap_err();
            assert!(refusal.message().contains(field), "{refusal}");
        }
    }
}
