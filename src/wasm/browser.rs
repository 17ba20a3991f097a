//! The entry for the browser: one session's [`Board`], and the connection that feeds it.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use futures::future::{Either, poll_fn, select};
use futures::task::AtomicWaker;
use gloo_timers::future::TimeoutFuture;
use js_sys::{Function, Promise};
use tsify::Ts;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{EventSource, MessageEvent};

use crate::journal::line;
use crate::types::Millis;
use crate::view::{Board, CardId, Column, HEARTBEAT_MS, Need};

/// How often a page asks for news while another page has the browser's one stream.
const POLL_MS: u32 = 400;
/// After folding for this long, the page gets a turn.
const SLICE_MS: Millis = 16;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = r#"
/** An enum as the journal writes it. */
export type Coded = string | Record<string, unknown>;
export interface Page {
  streamUrl(keys: string[]): string;
  /** Each read gives the next frame, or nothing after the last. It rejects with a string. */
  snapshot(keys: string[]): { read(): Promise<string | undefined> };
  /** Resolves with the way to give the stream back, unless another page has it. */
  claimStream(): Promise<(() => void) | undefined>;
  changed(): void;
  now(): number;
}
"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Page")]
    pub type Page;
    #[wasm_bindgen(method, js_name = streamUrl)]
    fn stream_url(this: &Page, keys: Vec<String>) -> String;
    #[wasm_bindgen(method)]
    fn snapshot(this: &Page, keys: Vec<String>) -> Snapshot;
    #[wasm_bindgen(method, js_name = claimStream)]
    fn claim_stream(this: &Page) -> Promise;
    #[wasm_bindgen(method)]
    fn changed(this: &Page);
    #[wasm_bindgen(method)]
    fn now(this: &Page) -> f64;

    type Snapshot;
    #[wasm_bindgen(method)]
    fn read(this: &Snapshot) -> Promise;
}

struct Link {
    page: Page,
    board: RefCell<Board>,
    /// Set by whatever `run` should look at: a change of cards, a frame, or the stream's failure.
    news: RefCell<Option<Result<(), String>>>,
    waker: AtomicWaker,
}

impl Link {
    /// Ends once its `Viewer` is freed.
    async fn run(self: Rc<Self>) {
        while Rc::strong_count(&self) > 1 {
            self.news.take();
            let need = self.board.borrow_mut().connect();
            let pause = match self.serve(need).await {
                Ok(pause) => pause,
                Err(problem) => self.board.borrow_mut().fail(problem),
            };
            self.page.changed();
            if pause > 0 {
                self.wait(pause).await;
            }
        }
    }

    /// Returns how long to rest afterwards.
    async fn serve(self: &Rc<Self>, need: Need) -> Result<u32, String> {
        let keys = match need {
            Need::Nothing => return Ok(i32::MAX.unsigned_abs()),
            Need::Snapshot(keys) => keys,
            Need::Stream(keys) => match settled(self.page.claim_stream()).await?.dyn_into::<Function>() {
                Ok(release) => {
                    let ended = self.stream(keys).await;
                    _ = release.call0(&JsValue::NULL);
                    return ended.map(|()| 0);
                }
                Err(_) => keys,
            },
        };
        let (frames, mut rested) = (self.page.snapshot(keys), self.now());
        while let Some(frame) = settled(frames.read()).await?.as_string() {
            self.receive(&frame)?;
            if self.now() > rested + SLICE_MS {
                TimeoutFuture::new(0).await;
                rested = self.now();
            }
        }
        Ok(POLL_MS)
    }

    async fn stream(self: &Rc<Self>, keys: Vec<String>) -> Result<(), String> {
        let source = EventSource::new(&self.page.stream_url(keys)).map_err(|_| "EventSource")?;
        let link = Rc::clone(self);
        // An error event has no data.
        let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            if !matches!(*link.news.borrow(), Some(Err(_))) {
                link.tell(event.data().as_string().map_or(Err("swarm-events".into()), |frame| link.receive(&frame)));
            }
        });
        source.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        source.set_onerror(Some(listener.as_ref().unchecked_ref()));
        let mut ended = Ok(());
        while ended.is_ok() && self.board.borrow().keeps_stream() {
            ended = self.wait(HEARTBEAT_MS * 3).await.unwrap_or(Err("no heartbeat".into()));
        }
        source.close();
        ended
    }

    fn receive(&self, frame: &str) -> Result<(), String> {
        super::make_room(100 * frame.len().min(80_000));
        let received = self.board.borrow_mut().receive(frame.trim_end(), self.now());
        self.page.changed();
        received
    }

    async fn wait(&self, ms: u32) -> Option<Result<(), String>> {
        let news = poll_fn(|context| {
            self.waker.register(context.waker());
            self.news.take().map_or(Poll::Pending, Poll::Ready)
        });
        match select(news, pin!(TimeoutFuture::new(ms))).await {
            Either::Left((news, _)) => Some(news),
            Either::Right(_) => None,
        }
    }

    fn tell(&self, news: Result<(), String>) {
        let earlier = self.news.take().unwrap_or(Ok(()));
        self.news.replace(Some(earlier.and(news)));
        self.waker.wake();
    }

    fn now(&self) -> Millis {
        self.page.now() as Millis
    }
}

async fn settled(promise: Promise) -> Result<JsValue, String> {
    JsFuture::from(promise).await.map_err(|problem| problem.as_string().unwrap_or_default())
}

/// Views cross as JSON text, which the core can already write.
#[wasm_bindgen]
pub struct Viewer(Rc<Link>);

#[wasm_bindgen]
impl Viewer {
    #[wasm_bindgen(constructor)]
    pub fn new(page: Page) -> Self {
        let link =
            Rc::new(Link { page, board: RefCell::default(), news: RefCell::default(), waker: AtomicWaker::new() });
        spawn_local(Rc::clone(&link).run());
        Self(link)
    }

    pub fn show(&self, card: CardId, call: &str, ended: Option<f64>) {
        self.edit().show(card, call, ended.map(|at| at as Millis));
    }

    pub fn follow(&self, card: CardId, run: &str) {
        self.edit().follow(card, run);
    }

    pub fn hide(&self, card: CardId) {
        self.edit().hide(card);
    }

    /// For when the page is shown, hidden or focused, and after a control.
    pub fn refresh(&self, is_hidden: bool) {
        let mut board = self.edit();
        board.set_hidden(is_hidden);
        board.refresh();
    }

    pub fn problem(&self) -> Option<String> {
        self.board().problem().map(Into::into)
    }

    #[wasm_bindgen(js_name = isMissing)]
    pub fn is_missing(&self, card: CardId) -> bool {
        self.board().is_missing(card)
    }

    #[wasm_bindgen(js_name = isOutdated)]
    pub fn is_outdated(&self, card: CardId) -> bool {
        self.board().is_outdated(card)
    }

    pub fn summary(&self, card: CardId) -> Option<String> {
        self.board().progress(card).map(|(progress, call)| line(&progress.summary(call, self.0.now())))
    }

    pub fn matching(&self, card: CardId, states: u8, text: &str, found: &[u32]) -> Vec<u32> {
        self.board().progress(card).map(|(progress, _)| progress.matching(states, text, found)).unwrap_or_default()
    }

    pub fn sorted(
        &self,
        card: CardId,
        tasks: &[u32],
        column: Ts<Column>,
        is_descending: bool,
    ) -> Result<Vec<u32>, JsError> {
        let column = column.to_rust()?;
        Ok(self.board().progress(card).map(|(it, _)| it.sorted(tasks, &column, is_descending)).unwrap_or_default())
    }

    pub fn resting(&self) -> Vec<String> {
        self.board().resting()
    }

    pub fn row(&self, card: CardId, index: usize) -> Option<String> {
        Some(line(&self.board().progress(card)?.0.row(index, self.0.now())?))
    }

    pub fn fields(&self, card: CardId) -> Option<String> {
        Some(line(&self.board().progress(card)?.0.fields()))
    }

    pub(super) fn board(&self) -> std::cell::Ref<'_, Board> {
        self.0.board.borrow()
    }

    /// The connection looks at the board in a later microtask, by when the edit is done.
    fn edit(&self) -> std::cell::RefMut<'_, Board> {
        self.0.tell(Ok(()));
        self.0.board.borrow_mut()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.edit().set_hidden(true);
    }
}
