//! Chats and MCP clients at work while the engine, the agents, Telegram and the disk fail.
//!
//! `SOAK_SEED` chooses the actions and the faults, though not how they interleave.
//! It reads `/proc`, so it is for Linux.
#![cfg(target_os = "linux")]

mod chats;
mod clients;
mod disk;
mod effects;
mod faults;
mod full_disk;
mod processes;
mod world;

use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use chats::Chat;
use clients::Client;
use faults::{Director, Fault};
use processes::Footprint;
use world::World;

struct Size {
    chats: usize,
    clients: usize,
    actions: usize,
    /// How often each kind of fault strikes in each stretch.
    repeats: usize,
    /// The longest that a chat waits between turns. Agents would otherwise take all the CPU.
    pause_ms: u64,
}

#[test]
fn short() {
    disk::in_a_process_of_its_own("short", || {
        soak(Size { chats: 2, clients: 4, actions: 2000, repeats: 1, pause_ms: 200 })
    });
}

#[test]
#[ignore = "it takes many minutes; `make soak` runs it"]
fn long() {
    disk::in_a_process_of_its_own("long", || {
        soak(Size { chats: 20, clients: 20, actions: 100_000, repeats: 3, pause_ms: 20_000 })
    });
}

fn soak(size: Size) {
    let seed = std::env::var("SOAK_SEED").map_or(1, |seed| seed.parse().expect("SOAK_SEED"));
    println!("SOAK_SEED={seed}");
    let (began, mut random) = (Instant::now(), fastrand::Rng::with_seed(seed));
    let world = World::new();
    let mut director = Director::new(&world, random.fork());
    let mut chats = Vec::from_iter((0..size.chats).map(|at| Chat::new(&world, at, random.fork())));
    let mut clients =
        Vec::from_iter((0..size.clients).map(|at| Client::new(&world, at, random.fork())));

    let mut stretch = |faults: &[Fault], actions: usize| {
        let mut faults = faults.repeat(size.repeats);
        random.shuffle(&mut faults);
        world.is_resting.store(false, SeqCst);
        std::thread::scope(|scope| {
            scope.spawn(|| world.watched(|| chats::answer_cards(&world)));
            world.watched(|| {
                std::thread::scope(|scope| {
                    for chat in &mut chats {
                        scope.spawn(|| world.watched(|| chat.work(size.pause_ms)));
                    }
                    for client in &mut clients {
                        scope.spawn(|| world.watched(|| client.work()));
                    }
                    world.watched(|| director.direct(&faults, actions));
                    world.is_resting.store(true, SeqCst);
                });
                chats.iter_mut().for_each(Chat::reset);
            });
            world.telegram.user(deskmate_harness::telegram::OWNER).say(chats::LAST_WORD);
        });
        director.expect_rest();
        let front_ends = Vec::from_iter(clients.iter().map(Client::pid));
        [Footprint::of(&[director.engine()]), Footprint::of(&front_ends)]
    };
    stretch(&[Fault::ENDING_THE_ENGINE, Fault::SPARING_THE_ENGINE].concat(), size.actions / 2);
    // One engine lives through both of these, and the first warms it up.
    let before = stretch(Fault::SPARING_THE_ENGINE, size.actions / 4);
    let after = stretch(Fault::SPARING_THE_ENGINE, size.actions / 4);

    println!("{} actions in {:.0?}", world.actions.load(SeqCst), began.elapsed());
    println!("Engine: {:?}, then {:?}", before[0], after[0]);
    println!("MCP front ends: {:?}, then {:?}", before[1], after[1]);
    world.print_tally();
    world.effects.check(&world.home);
    chats.iter().for_each(Chat::check);
    before.iter().zip(&after).for_each(|(before, after)| after.assert_no_more_than(before));
    drop(clients);
    director.finish();
}
