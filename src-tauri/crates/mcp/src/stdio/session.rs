//! One client's conversation in MCP: what each message means, and what is said in return.

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use bytes::Bytes;
use deskmate_protocol::settings::TOOL_KEYS;
use deskmate_protocol::socket::{CONVERSATION_VARIABLE, CallResult, Client};
use deskmate_protocol::{ConversationToken, random_token};
use deskmate_system::Environment;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, Implementation, InitializeRequestParams, JsonRpcRequest,
    ProgressNotification, ProgressNotificationParam, ProgressToken, ProtocolVersion, RequestId,
    RequestMetaObject, ServerJsonRpcMessage,
};
use rmcp::transport::OneshotTransport;
use rmcp::{RoleServer, ServerHandler};
use serde::Serialize;

use super::messages::{Message, Parsed, ToolCall};
use super::outgoing::Outgoing;
use super::relay::Relay;
use crate::engine::CallError;
use crate::offer::{Offer, build_conversation_key, client_name, get_chat_id};
use crate::tools::{self, Answer, Audience, Wording};

pub struct Session {
    pub relay: Relay,
    pub output: Outgoing,
    offer: Offer,
    client: Rc<Client>,
    /// By the id that the engine knows each call under.
    waiting: BTreeMap<u64, Waiting>,
    last_id: u64,
}

struct Waiting {
    request: Request,
    wording: Wording,
    progress: Option<ProgressToken>,
    steps: u32,
}

struct Request {
    id: RequestId,
    /// From the revision of 2026-07-28 on, a result says what type it is.
    wants_result_type: bool,
}

impl Session {
    pub fn new(environment: &Environment, relay: Relay) -> Self {
        let set = |key: &str| Some((key.to_owned(), environment.get(key)?.to_owned()));
        let (audience, client) = match environment.get(CONVERSATION_VARIABLE) {
            Some(token) => (Audience::ChatAgent, Client::Agent(ConversationToken(token.into()))),
            None => {
                let overrides = TOOL_KEYS.into_iter().filter_map(set).collect();
                let (session, name) = (random_token(), client_name(None));
                (Audience::Outside, Client::Outside { session, chat: None, name, overrides })
            }
        };
        let (output, waiting, last_id) = Default::default();
        Self { relay, output, offer: Offer(audience), client: client.into(), waiting, last_id }
    }

    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// No handshake need come first, since OpenAI's tunnel may deliver a call without one.
    pub fn hear(&mut self, parsed: Parsed) -> io::Result<()> {
        match parsed {
            Ok(Message::CallTool(call)) => self.call_tool(call),
            Ok(Message::Initialize { id, version, client }) => {
                self.client = self.client_named(&client);
                self.initialize(id, version)
            }
            Ok(Message::ListTools(id)) => {
                let tools = format!(r#""tools":{}"#, tools::catalogue(self.offer.0));
                self.reply(Request { id, wants_result_type: false }, [tools.into()])
            }
            Ok(Message::Cancelled(id)) => {
                let cancelled = self.waiting.extract_if(.., |_, call| call.request.id == id);
                cancelled.for_each(|(id, _)| self.relay.cancel(id));
                Ok(())
            }
            Ok(Message::OtherRequest(request)) => self.leave_to_rmcp(*request),
            Err(refusal) => self.say(&refusal.into_message()),
        }
    }

    fn client_named(&self, given: &str) -> Rc<Client> {
        let mut client = Client::clone(&self.client);
        if let Client::Outside { name, .. } = &mut client {
            *name = client_name(Some(given));
        }
        client.into()
    }

    /// OpenAI's tunnel can deliver the calls of every ChatGPT chat to one process.
    fn identify_caller(&self, meta: &RequestMetaObject) -> Rc<Client> {
        let named = meta.client_info().map(|info| self.client_named(&info.name));
        let mut client = named.unwrap_or_else(|| self.client.clone());
        if let Client::Outside { session, chat, .. } = Rc::make_mut(&mut client) {
            *chat = get_chat_id(meta);
            session.push_str(&build_conversation_key(meta, None));
        }
        client
    }

    fn initialize(&mut self, id: RequestId, version: ProtocolVersion) -> io::Result<()> {
        let hello = InitializeRequestParams::new(Default::default(), Implementation::new("", ""));
        match self.offer.negotiate_initialize(&hello.with_protocol_version(version)) {
            Ok(result) => {
                let result = Bytes::from(serde_json::to_vec(&result)?);
                let members = result.slice(1..result.len() - 1);
                self.reply(Request { id, wants_result_type: false }, [members])
            }
            Err(error) => self.say(&ServerJsonRpcMessage::error(error, Some(id))),
        }
    }

    fn call_tool(&mut self, ToolCall { id, name, arguments, meta }: ToolCall) -> io::Result<()> {
        let wants_result_type = meta.protocol_version().is_some_and(|it| !it.has_initialize());
        let request = Request { id, wants_result_type };
        let call = match tools::parse_call(&name, arguments, self.offer.0).map_err(|it| it.answer())
        {
            Ok(call) => call,
            Err(Ok(answer)) => return self.answer(request, answer),
            Err(Err(error)) => {
                return self.say(&ServerJsonRpcMessage::error(error, Some(request.id)));
            }
        };
        let (wording, progress) = (Wording::of(&call), meta.get_progress_token());
        self.last_id += 1;
        self.waiting.insert(self.last_id, Waiting { request, wording, progress, steps: 0 });
        self.relay.send(self.last_id, self.identify_caller(&meta), call);
        Ok(())
    }

    /// Tells the client what has become of its calls.
    pub fn pass_on_news(&mut self) -> io::Result<()> {
        let news = std::mem::take(&mut self.relay.news);
        news.into_iter().try_for_each(|(id, result)| self.pass_on(id, result))
    }

    fn pass_on(&mut self, id: u64, result: Result<CallResult, CallError>) -> io::Result<()> {
        if let Ok(CallResult::Progress(doing)) = result {
            let Some(Waiting { progress: Some(token), steps, .. }) = self.waiting.get_mut(&id)
            else {
                return Ok(());
            };
            *steps += 1;
            let step = ProgressNotificationParam::new(token.clone(), (*steps).into());
            let progress = ProgressNotification::new(step.with_message(doing));
            return self.say(&ServerJsonRpcMessage::notification(progress.into()));
        }
        match self.waiting.remove(&id) {
            Some(Waiting { request, wording, .. }) => self.answer(request, wording.answer(result)),
            None => Ok(()),
        }
    }

    /// Rare requests are not worth a runtime that is started with the program.
    fn leave_to_rmcp(&mut self, request: JsonRpcRequest<ClientRequest>) -> io::Result<()> {
        let (transport, mut replies) =
            OneshotTransport::<RoleServer>::new(ClientJsonRpcMessage::Request(request));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let reply = runtime.block_on(async {
            let _service = rmcp::service::serve_directly(self.offer, transport, None);
            replies.recv().await
        });
        reply.map_or(Ok(()), |reply| self.say(&reply))
    }

    fn answer(&mut self, request: Request, answer: Answer) -> io::Result<()> {
        self.reply(request, answer.into_members())
    }

    fn reply(&mut self, to: Request, members: impl IntoIterator<Item = Bytes>) -> io::Result<()> {
        let mut start = br#"{"jsonrpc":"2.0","id":"#.to_vec();
        serde_json::to_writer(&mut start, &to.id)?;
        start.extend_from_slice(br#","result":{"#);
        if to.wants_result_type {
            start.extend_from_slice(br#""resultType":"complete","#);
        }
        self.output.push(start);
        members.into_iter().for_each(|piece| self.output.push(piece));
        self.output.push("}}\n");
        Ok(())
    }

    fn say(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.output.push(serde_json::to_vec(message)?);
        self.output.push("\n");
        Ok(())
    }
}
