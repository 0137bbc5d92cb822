//! Tests of tissue behind a real engine and session, on a simulated clock.

use tangere_engine::tissue::TissueJob;

use super::*;

const PAD: &str = "version = 1
    gravity = [0, 0, 0]
    body = [{ name = 'plate', shape = { type = 'box', size = [0.1, 0.1, 0.002] }, motion = 'dynamic', position = [0, 0, 0.01] }]
    tool = [{ name = 'hand', body = 'plate', order = 'first', stiffness = 1000, angular_stiffness = 20 }]
    [[soft_body]]
    name = 'pad'
    shape = { type = 'box', size = [0.05, 0.05, 0.05] }
    resolution = 2
    position = [0, 0, -0.017]
    young_modulus = 10000
    poisson_ratio = 0
    pin = [{ min = [-1, -1, -1], max = [1, 1, -0.04] }]";

#[test]
fn the_force_has_no_steps_however_late_the_tissue_answers() {
    for longest in [1, 30, 120] {
        let mut rig = Rig::declaring(PAD, &Attach::default());
        rig.queues.jobs_back.force_push(TissueJob::new());
        let (mut random, mut due) = (fastrand::Rng::with_seed(longest), 0);
        for tick in 0..4500 {
            let depth = 0.004 * (tick as f64 / 1000.0 - 1.0).clamp(0.0, 1.0);
            rig.hold([0.0, 0.0, 0.01 - depth], 1);
            if tick >= due
                && let Some(mut job) = rig.queues.jobs_out.pop()
            {
                job.run();
                rig.queues.jobs_back.force_push(job);
                due = tick + random.u64(0..longest);
            }
        }
        let steps = rig.forces.windows(2).map(|it| (it[1] - it[0]).norm());
        let (roughest, last) = (steps.fold(0.0, f64::max), rig.forces[4499].z);
        assert!(
            roughest < 0.03,
            "{roughest} N when up to {longest} ticks late"
        );
        assert!(
            (last - 1.017).abs() < 0.03,
            "{last} N when up to {longest} ticks late"
        );
    }
}
