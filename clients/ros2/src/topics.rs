//! Opens topics, and reads and writes them without waiting.

use std::error::Error;

use ros2_client::qos::{Durability, History};
use ros2_client::{MessageTypeName, Name, Node, Publisher, QosProfile, Subscription};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::messages::Message;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// Only the newest message is worth sending again.
const NEWEST: QosProfile = QosProfile::publisher_default().history(History::KeepLast { depth: 1 });

const RECENT: QosProfile = NEWEST.history(History::KeepLast { depth: 16 });

pub(crate) struct Topics(pub(crate) Node);

pub(crate) struct Inbox<M>(Vec<Subscription<M>>);

pub(crate) struct Outbox<M: Serialize>(Publisher<M>);

impl Topics {
    fn topic<M: Message>(&self, name: &str) -> Outcome<ros2_client::dds::rustdds::Topic> {
        let parsed =
            Name::parse(name).map_err(|cause| format!("{name:?} is no topic's name: {cause}"))?;
        Ok(self.0.create_topic(
            &parsed,
            MessageTypeName::new(M::NAME[0], M::NAME[1]),
            &NEWEST,
        )?)
    }

    /// Best effort, which matches every publisher.
    pub(crate) fn inbox<M: Message + 'static>(&mut self, name: &str) -> Outcome<Inbox<M>> {
        let topic = self.topic::<M>(name)?;
        Ok(Inbox(vec![self.0.create_subscription(
            &topic,
            Some(RECENT.reliability_best_effort()),
        )?]))
    }

    /// For what is sent only when it changes, and so must not be lost. No one subscription both matches
    /// every publisher and gets what a latched one sent before.
    pub(crate) fn events<M: Message + 'static>(&mut self, name: &str) -> Outcome<Inbox<M>> {
        let topic = self.topic::<M>(name)?;
        let all = [
            RECENT.reliability_best_effort(),
            RECENT.durability(Durability::TransientLocal),
            RECENT,
        ];
        let all = all
            .into_iter()
            .map(|it| self.0.create_subscription(&topic, Some(it)));
        Ok(Inbox(all.collect::<Result<_, _>>()?))
    }

    /// Reliable, which matches every subscriber.
    pub(crate) fn outbox<M: Message + Serialize>(&mut self, name: &str) -> Outcome<Outbox<M>> {
        let topic = self.topic::<M>(name)?;
        Ok(Outbox(self.0.create_publisher(&topic, Some(NEWEST))?))
    }

    /// The same, and a subscriber that comes later gets the last message.
    pub(crate) fn latched<M: Message + Serialize>(&mut self, name: &str) -> Outcome<Outbox<M>> {
        let topic = self.topic::<M>(name)?;
        Ok(Outbox(self.0.create_publisher(
            &topic,
            Some(NEWEST.durability(Durability::TransientLocal)),
        )?))
    }
}

impl<M: DeserializeOwned + 'static> Inbox<M> {
    /// Those that have come since the call before. One that cannot be read counts as silence.
    pub(crate) fn all(&self) -> impl Iterator<Item = M> {
        self.0
            .iter()
            .flat_map(|it| std::iter::from_fn(|| Some(it.take().ok()??.0)))
    }

    pub(crate) fn newest(&self) -> Option<M> {
        self.all().last()
    }
}

impl<M: Serialize> Outbox<M> {
    /// A message that finds no room is dropped, since a newer one follows.
    pub(crate) fn send(&self, message: M) {
        _ = self.0.publish(message);
    }
}
