// The server's answers, and how to ask for them. Frames count from 0, and places are in the video's pixels.

/** @typedef {[number, number]} Point */
/** @typedef {[number, number, number, number]} Box Left, top, right and bottom. */
/** @typedef {{key: string, name: string, command: string, own: boolean, finished: boolean, objects: number | null}} Result */
/** @typedef {{key: string, name: string, path: string, results: Result[]}} Listed */
/** @typedef {{name: string, videos: Listed[], models: {key: string, name: string, hasFinds: boolean}[]}} Library */
/**
 * @typedef {Listed & {frames: number, fps: number, width: number, height: number, markedFrames: number[],
 *   markedFruit: number, classes: string[], changedFrom: number | null}} Video
 */
/** @typedef {{id: number, box: Box, rings: number[][], marked?: boolean}} Shape */
/** @typedef {{seconds: number, objects: Shape[], background: Point[], version: string, classes?: Record<number, string>}} Layer */
/** @typedef {{doubts: (number | null)[], suggested: number[]}} Trace */
/** @typedef {{kind: "follow" | "count", videos: string[], subject: string, model?: string | null, examples?: string | null}} Task */
/**
 * @typedef {{state: "idle" | "running" | "stopping" | "stopped" | "failed" | "done", task?: Task, run?: number,
 *   title?: string, step?: string, video?: string, done?: number, total?: number, left?: number | null, notes?: string[]}} Job
 */
/**
 * @typedef {{id: number, class_name: string | null, first_frame: number, last_frame: number, visible_frames: number,
 *   frame: number, box: Box, doubt: number, reasons: string[], twin: number | null, jump: number | null, edited: boolean}} Fruit
 */
/**
 * @typedef {{revision: string, classes: string[], fruit: Fruit[], edits: {status: string, text: string}[],
 *   id?: number | null, text?: string, undone?: object}} Count
 */

/** An error from the server, with a message for the user. */
export class Refusal extends Error {
  name = "Refusal";
}

/** @param {string} path @param {RequestInit} [options] */
export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Refusal("The server is not running. Start “vos app” again: all your work is saved.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(answer.error ?? "Something went wrong in the server. Its terminal says what.");
}

/** @param {string} path @returns {Promise<any>} */
export const get = async (path) => (await request(path)).json();

/** @param {string} path @param {object} body @returns {Promise<any>} */
export const post = async (path, body = {}) =>
  (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/** The finished counts of a video, the page's own first. @param {Listed} video */
export const countsOf = (video) =>
  video.results.filter((one) => one.command === "run" && one.finished).sort((a, b) => +b.own - +a.own);

/** What the page has followed in a video. @param {Listed} video */
export const followedOf = (video) => video.results.find((one) => one.own && one.command === "propagate");
