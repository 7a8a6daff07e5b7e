//! The engine's socket. Nothing that can be said here approves, grants, pairs or changes a setting.
//!
//! A frame is a four-byte length and then MessagePack, so that file contents cross unescaped.

use std::collections::BTreeMap;
use std::io;
use std::marker::PhantomData;

use bytes::{Buf, Bytes, BytesMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_util::codec::{Decoder, Encoder};

use crate::*;

/// Above the largest file that a chat takes (50 MB) and the largest `write` (32 MiB).
pub const MAX_FRAME_BYTES: usize = 64 << 20;

/// An outside client's call returns within this time, since such clients give up after a minute.
pub const PATIENCE: std::time::Duration = std::time::Duration::from_secs(45);

/// The variable that ties a chat agent's `deskmate mcp` to its conversation.
pub const CONVERSATION_VARIABLE: &str = "DESKMATE_CONVERSATION";

/// The variable that points a chat agent's `deskmate mcp` at a socket, and stops it from starting
/// an engine of its own.
pub const SOCKET_VARIABLE: &str = "DESKMATE_SOCKET";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Who makes the calls that follow. It has no response, and may be sent again.
    Hello(Client),
    Call {
        id: u64,
        call: Call,
    },
    /// The caller cancelled: its card closes and its command ends.
    Cancel {
        id: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Client {
    /// A chat's own agent.
    Agent(ConversationToken),
    Outside {
        /// Chosen by the front end and kept across reconnections.
        session: String,
        /// The client's own identifier of the chat that calls, if it sends one.
        chat: Option<String>,
        name: String,
        /// Those of [`crate::settings::TOOL_KEYS`] that are set on this client.
        overrides: BTreeMap<String, String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Call {
    Act(Action),
    Wait(JobId),
    CancelJob(JobId),
    PendingApprovals,
    Health,
    Skills,
    CronJobs,
    Status,
    Explain {
        command: String,
        folder: std::path::PathBuf,
    },
    Activity(JournalQuery),
    Undo,
    /// Takes a screenshot and throws it away, to say whether that works.
    TryScreenshot,
    /// Asks the engine to finish its work and release the lock. Only a higher rank is obeyed.
    HandOver(Rank),
    Restart,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub id: u64,
    pub result: CallResult,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CallResult {
    /// Answers `Act`, `Wait` and `CancelJob`, and any call that fails.
    Outcome(Outcome),
    /// The outcome of a call that was sent more than once. `note` says which run it comes from.
    RepeatedOutcome {
        outcome: Outcome,
        note: String,
    },
    /// Not the end of the call: what it is doing now, such as "Waiting for approval".
    Progress(String),
    /// The engine is handing over and did nothing, so the call is safe to send to the next one.
    NotStarted,
    PendingApprovals(Vec<PendingApproval>),
    Health(Health),
    Skills(SkillList),
    CronJobs(CronList),
    Status(Status),
    Explanation(Explanation),
    Activity(Vec<JournalEntry>),
    /// Answers `Undo`, `TryScreenshot`, `HandOver` and `Restart`.
    Accepted(String),
}

/// What a model may know of an open approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingApproval {
    pub title: String,
    pub requester: String,
    /// The subject and the job are told only to the client that asked.
    pub subject: Option<String>,
    pub job: Option<JobId>,
    pub expires_in_secs: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// `runs`, `asks` or `refused`.
    pub decision: String,
    pub reason: String,
    /// How it would be confined, or which answers its card would offer.
    pub details: Vec<String>,
}

/// Sends frames of any type, and receives frames of type `In`.
pub struct Codec<In>(PhantomData<fn() -> In>);

impl<In> Default for Codec<In> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<In: DeserializeOwned> Decoder for Codec<In> {
    type Item = In;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<In>> {
        let Some(header) = buffer.first_chunk::<4>() else { return Ok(None) };
        let end = 4 + within_limit(u32::from_be_bytes(*header) as usize)?;
        if buffer.len() < end {
            buffer.reserve(end - buffer.len());
            return Ok(None);
        }
        let frame = rmp_serde::from_slice(&buffer[4..end]).map_err(io::Error::other)?;
        buffer.advance(end);
        // One large frame must not leave its buffer resident for the rest of the connection.
        if end > 2 << 20 {
            *buffer = BytesMut::from(&buffer[..]);
        }
        Ok(Some(frame))
    }
}

impl<In, Out: Serialize> Encoder<Out> for Codec<In> {
    type Error = io::Error;

    fn encode(&mut self, frame: Out, buffer: &mut BytesMut) -> io::Result<()> {
        buffer.extend_from_slice(&self::frame(&frame)?);
        Ok(())
    }
}

pub fn frame(message: &impl Serialize) -> io::Result<Bytes> {
    let mut frame = Vec::with_capacity(512);
    frame.extend([0; 4]);
    rmp_serde::encode::write_named(&mut frame, message).map_err(io::Error::other)?;
    let length = within_limit(frame.len() - 4)? as u32;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Ok(frame.into())
}

fn within_limit(length: usize) -> io::Result<usize> {
    if length > MAX_FRAME_BYTES {
        let message = format!("a frame of {length} bytes is over the limit of {MAX_FRAME_BYTES}");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(length)
}
