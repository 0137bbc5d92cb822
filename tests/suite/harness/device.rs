//! A client of the `Couple` stream.

use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::Endpoint;
use tonic::{Status, Streaming};

use super::proto::couple_request::Request;
use super::proto::couple_response::Response;
use super::proto::haptics_client::HapticsClient;
use super::proto::{
    Attach, Attached, CoupleRequest, CoupleResponse, DeviceSample, DeviceState, Feedback,
    ReadFeedback, at, distance,
};
use super::served::{PATIENCE, Served};

/// A device on a connection of its own.
pub struct Device {
    requests: UnboundedSender<CoupleRequest>,
    responses: Streaming<CoupleResponse>,
    pub attached: Attached,
    pub sequence: u64,
    /// The sequence of the newest feedback read.
    pub read: u64,
    /// What has come that is not feedback.
    pub notices: Vec<Response>,
}

pub fn tool(name: &str) -> Attach {
    Attach {
        tool: name.to_owned(),
        ..Attach::default()
    }
}

impl Device {
    /// Holds a tool over TCP. An empty name is a bare pointer.
    pub async fn holding(served: &Served, name: &str) -> Self {
        Self::attach(&served.endpoint(), tool(name)).await.unwrap()
    }

    pub async fn attach(endpoint: &Endpoint, attach: Attach) -> Result<Self, Status> {
        Self::open(endpoint, Request::Attach(attach)).await
    }

    pub async fn open(endpoint: &Endpoint, first: Request) -> Result<Self, Status> {
        let (requests, stream) = unbounded_channel();
        let mut client = HapticsClient::new(endpoint.connect().await.unwrap());
        let call = client.couple(UnboundedReceiverStream::new(stream)).await?;
        let mut device = Self {
            requests,
            responses: call.into_inner(),
            attached: Attached::default(),
            sequence: 0,
            read: 0,
            notices: Vec::new(),
        };
        device.send(first);
        match device.receive().await? {
            Response::Attached(attached) => Ok(Self { attached, ..device }),
            other => panic!("the first reply is {other:?}"),
        }
    }

    pub fn send(&self, request: Request) {
        let request = Some(request);
        // If the stream has ended, the next response says why.
        let _ = self.requests.send(CoupleRequest { request });
    }

    /// Sends the next sample, and does not wait.
    pub fn sample(&mut self, position: [f64; 3]) {
        self.sequence += 1;
        self.send(Request::Sample(DeviceSample {
            sequence: self.sequence,
            pose: at(position),
            acknowledged: self.read,
            // Without these two, a loaded machine would lower the gains.
            time_seconds: Some(self.sequence as f64 * 0.001),
            round_trip_seconds: Some(0.001),
            ..DeviceSample::default()
        }));
    }

    async fn receive(&mut self) -> Result<Response, Status> {
        let message = tokio::time::timeout(PATIENCE, self.responses.message()).await;
        Ok(message.unwrap()?.unwrap().response.unwrap())
    }

    pub async fn feedback(&mut self) -> Result<Feedback, Status> {
        loop {
            match self.receive().await? {
                Response::Feedback(feedback) => {
                    self.read = feedback.sequence;
                    return Ok(feedback);
                }
                notice => self.notices.push(notice),
            }
        }
    }

    /// Reads to the end of the stream, and gives the last feedback and the status.
    pub async fn end(&mut self) -> (Feedback, Result<(), Status>) {
        let mut last = None;
        loop {
            match self.feedback().await {
                Ok(feedback) => last = Some(feedback),
                Err(status) => return (last.unwrap(), Err(status)),
            }
        }
    }

    /// Sends a sample after about a millisecond, and waits for its answer.
    pub async fn go(&mut self, position: [f64; 3]) -> Feedback {
        tokio::time::sleep(Duration::from_micros(100)).await;
        self.sample(position);
        loop {
            let feedback = self.feedback().await.unwrap();
            if feedback.sequence == self.sequence {
                return feedback;
            }
        }
    }

    /// Stays at `position` until `done`.
    pub async fn hold(&mut self, position: [f64; 3], done: impl Fn(&Feedback) -> bool) -> Feedback {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let feedback = self.go(position).await;
            if done(&feedback) {
                return feedback;
            }
            assert!(Instant::now() < deadline, "still {feedback:?}");
        }
    }

    /// Stays at `position` until fully engaged.
    pub async fn engage(&mut self, position: [f64; 3]) -> Feedback {
        self.hold(position, |it| it.state() == DeviceState::Enabled)
            .await
    }

    /// Stays at `position` until it feels `force`, within 1% and a millinewton, and goes on feeling
    /// it for 50 answers.
    pub async fn feel(&mut self, position: [f64; 3], force: [f64; 3]) -> Feedback {
        let tolerance = 1e-3 + 0.01 * distance(force, [0.0; 3]);
        let run = std::cell::Cell::new(0);
        let steady = |it: &Feedback| {
            let felt =
                it.state() == DeviceState::Enabled && distance(it.force(), force) < tolerance;
            run.set(if felt { run.get() + 1 } else { 0 });
            run.get() == 50
        };
        self.hold(position, steady).await
    }

    /// Stays at `position` until something other than feedback comes.
    pub async fn notice(&mut self, position: [f64; 3]) -> Response {
        let deadline = Instant::now() + PATIENCE;
        while self.notices.is_empty() {
            self.go(position).await;
            assert!(Instant::now() < deadline, "no notice came");
        }
        self.notices.remove(0)
    }
}
