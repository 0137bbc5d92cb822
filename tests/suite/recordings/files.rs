//! Files that are cut, damaged, altered or foreign.

use std::io::Cursor;

use prost::Message;

use super::*;

/// A ball that bounces, recorded for at least so many ticks.
async fn bouncing_for(ticks: u64) -> (Served, Vec<u8>) {
    let served = Served::start(WALL).await;
    let parts =
        [0.1, 0.1201].map(|x| add(&format!("part at {x}"), Motion::Dynamic, [x, 0.1, 0.0101]));
    served.edit(parts).await.unwrap();
    served.run_for(20).await;
    served.start_recording("ball").await.unwrap();
    let ball = add_body::Surface::SphereRadius(0.01);
    served
        .edit([shaped("ball", Motion::Dynamic, [0.1, 0.0, 0.5], ball)])
        .await
        .unwrap();
    served.run_for(ticks).await;
    served.stop_recording().await.unwrap();
    let bytes = served.download("ball").await.unwrap();
    (served, bytes)
}

/// The same file, with each message of a topic passed through `alter`.
fn altered<T: Message + Default>(
    file: &[u8],
    topic: &str,
    mut alter: impl FnMut(&mut T),
) -> Vec<u8> {
    let mut writer = mcap::Writer::new(Cursor::new(Vec::new())).unwrap();
    for mut message in mcap::MessageStream::new(file).unwrap().map(Result::unwrap) {
        if message.channel.topic == topic {
            let mut decoded = T::decode(&*message.data).unwrap();
            alter(&mut decoded);
            message.data = decoded.encode_to_vec().into();
        }
        writer.write(&message).unwrap();
    }
    writer.finish().unwrap();
    writer.into_inner().into_inner()
}

#[tokio::test]
async fn a_file_that_is_not_as_it_was_written_is_used_as_far_as_is_safe_and_explained() {
    let (served, whole) = bouncing_for(700).await;
    let folder = &served.folder;
    let replay = |bytes: &[u8]| {
        folder.write("it.mcap", bytes);
        folder.run("replay it.mcap")
    };
    let ticks = |report: &str| report.split(' ').next().unwrap().parse::<u64>().unwrap();
    let all = ticks(&replay(&whole).succeeded().stdout);

    let mut counts = Vec::new();
    for length in (0..=12).map(|part| 9 + (whole.len() - 10) * part / 12) {
        match replay(&whole[..length]) {
            outcome if outcome.status == Some(0) => counts.push(ticks(&outcome.stdout)),
            outcome => outcome.refused(&["it.mcap", "before its first tick"]),
        }
    }
    assert!(
        counts.is_sorted() && counts[0] < all && counts.last() == Some(&all),
        "{counts:?}"
    );

    let mut damaged = whole.clone();
    let last = mcap::Summary::read(&whole)
        .unwrap()
        .unwrap()
        .chunk_indexes
        .pop()
        .unwrap();
    damaged[(last.chunk_start_offset + last.chunk_length - 9) as usize] ^= 1;
    replay(&damaged).refused(&["damaged", &format!("head -c {}", last.chunk_start_offset)]);
    replay(&damaged[..last.chunk_start_offset as usize]).succeeded();

    // Every reader says when the last chunk is lost, by one bit of its opcode or by a cut.
    let mut flipped = whole.clone();
    flipped[last.chunk_start_offset as usize] ^= 0x10;
    let play = async |bytes: &[u8]| {
        folder.write("recordings/it.mcap", bytes);
        let request = PlayRecordingRequest {
            name: "it".into(),
            rate_hz: 0.0,
        };
        let parts = served.recordings().play_recording(request).await?;
        parts.into_inner().collect::<Result<Vec<_>, Status>>().await
    };
    let export = || folder.run("export it.mcap --body ball -o path.csv");
    replay(&flipped).refused(&["damaged"]);
    export().refused(&["damaged"]);
    assert_refused(play(&flipped).await, Code::InvalidArgument, &["damaged"]);
    let cut = &whole[..last.chunk_start_offset as usize + 20];
    assert_mentions(&replay(cut).succeeded().stderr, &["cut short"]);
    assert_mentions(&export().succeeded().stderr, &["cut short"]);
    for (bytes, is_cut) in [(cut, true), (&whole[..], false)] {
        let last = play(bytes).await.unwrap().pop().unwrap().part;
        assert!(matches!(last, Some(playback::Part::Moment(it)) if it.cut_short == is_cut));
    }

    replay(b"").refused(&["it.mcap", "not an MCAP file"]);
    replay(WALL.as_bytes()).refused(&["not an MCAP file"]);
    folder
        .run("replay missing.mcap")
        .refused(&["missing.mcap", "cannot be read"]);
    folder.run("replay recordings").refused(&["not a file"]);
    let start = |alter: fn(&mut RecordedStart)| replay(&altered(&whole, "/start", alter));
    start(|it| it.format_version = 2).refused(&["version 2", "newer"]);
    start(|it| it.format_version = 0).refused(&["not a recording of Tangere's"]);
    start(|it| it.exact.truncate(99)).refused(&["cannot take up", "tangere export"]);
    folder
        .run("export it.mcap --body ball -o path.csv")
        .succeeded();
    let another = start(|it| (it.build, it.exact) = ("another".into(), Vec::new()));
    assert!(another.stdout.contains("bit for bit") || another.stderr.contains("public messages"));
    let stray = |it: &mut RecordedSurface| it.chunk.as_mut().unwrap().triangles[0] = 1 << 20;
    replay(&altered(&whole, "/surfaces", stray)).refused(&["damaged"]);
    replay(&altered(&whole, "/ticks", |it: &mut RecordedTick| {
        it.tick *= 2
    }))
    .refused(&["damaged"]);

    // As another build might have had it: one bit of one height differs.
    let (mut seen, mut changed) = (0, 0);
    let nudge = |tick: &mut RecordedTick| {
        seen += 1;
        if changed == 0
            && seen > 500
            && let Some(ball) = tick.bodies.last_mut()
        {
            let height = &mut ball.motion.as_mut().unwrap().position[2];
            (*height, changed) = (height.next_up(), tick.tick);
        }
    };
    folder.write("it.mcap", altered(&whole, "/ticks", nudge));
    let outcome = folder.run("replay it.mcap -o out.csv");
    assert_eq!(outcome.status, Some(1));
    assert_mentions(
        &outcome.stderr,
        &[
            &format!("diverges at tick {changed} "),
            "`ball`",
            "instructions",
        ],
    );
    assert!(rows(folder.read("out.csv").as_bytes()).len() as u64 > all);
}

#[tokio::test]
async fn a_forged_file_is_replayed_or_refused_and_never_crashes_or_hangs() {
    let (served, whole) = bouncing_for(30).await;
    let replay = |bytes: &[u8]| {
        served.folder.write("it.mcap", bytes);
        served.folder.run("replay it.mcap")
    };
    for alter in [
        (|it| it.tick = u64::MAX) as fn(&mut RecordedTick),
        |it| it.stamp_nanoseconds = u64::MAX,
        |it| it.time_seconds = f64::NAN,
        |it| {
            it.bodies.push(RecordedState {
                slot: u32::MAX,
                ..Default::default()
            })
        },
        |it| {
            it.wrenches.push(RecordedWrench {
                port: 16,
                ..Default::default()
            })
        },
    ] {
        let mut count = 0..;
        let fifth = |it: &mut RecordedTick| {
            if count.next() == Some(5) {
                alter(it);
            }
        };
        replay(&altered(&whole, "/ticks", fifth)).refused(&["damaged"]);
    }

    let another = altered(&whole, "/start", |it: &mut RecordedStart| {
        it.build = "another".into()
    });
    for alter in [
        (|it| it.skin = f64::NAN) as fn(&mut RecordedWorld),
        |it| it.edits[2].slot = u32::MAX,
        |it| {
            it.ignored.push(RecordedPair {
                second: u32::MAX,
                ..Default::default()
            })
        },
        |it| {
            it.holds.push(RecordedHold {
                port: 16,
                ..Default::default()
            })
        },
        |it| it.tissue_step_seconds = -1.0,
    ] {
        let change = |it: &mut RecordedChange| it.world.iter_mut().for_each(alter);
        replay(&altered(&another, "/changes", change)).refused(&["forged"]);
    }

    // The private state, with its checksum made right again. Small bytes are counts and indices.
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..60 {
        let outcome = replay(&altered(&whole, "/start", |it: &mut RecordedStart| {
            let (state, checksum) = it.exact.split_last_chunk_mut().unwrap();
            let small = (0..state.len()).filter(|&at| (1..8).contains(&state[at]));
            state[random.choice(Vec::from_iter(small)).unwrap()] =
                random.u8(..8) * random.u8(1..3).pow(4);
            *checksum = crc32fast::hash(state).to_le_bytes();
        }));
        assert!(matches!(outcome.status, Some(0..=2)), "{}", outcome.stderr);
        assert!(outcome.stderr.lines().count() <= 1, "{}", outcome.stderr);
        refused += u32::from(outcome.stderr.contains("forged"));
    }
    assert!(refused > 10, "{refused}");
}
