import { Command } from "@perdure/core";
import { describeObjections, objectionsTo } from "../drafting/reviewer.ts";
import { count } from "../wording.ts";
import type { ResearchNode } from "./context.ts";
import { draftOf } from "./state.ts";

const MOST_SEND_BACKS = 2;

export const draft: ResearchNode = async (state, { context, signal, writer }) => {
  const { request, keywords, findings, draft: previous, objections } = state;
  const material = { question: request.question, keywords, passages: findings.passages };
  const content = await context.drafter(material, previous && { previous, objections }, signal);
  const number = state.draftsMade + 1;
  const origin = previous
    ? `revised from ${previous.number}: ${describeObjections(objections)}`
    : "first draft";
  writer(`Wrote draft ${number}, with ${count(content.quotes.length, "quote")}`);
  return { draft: { ...content, number, origin }, draftsMade: number };
};

export const review: ResearchNode = (state, { writer }) => {
  const objections = objectionsTo(draftOf(state).quotes, state.findings.passages, state.keywords);
  const sendsBack = objections.length > 0 && state.draftsMade <= MOST_SEND_BACKS;
  const verdict = sendsBack ? "sent it back" : "is out of turns, and still objects";
  writer(
    `The reviewer ${objections.length > 0 ? `${verdict}: ${describeObjections(objections)}` : "passed it"}`,
  );
  return new Command({ update: { objections }, goto: sendsBack ? "draft" : "askPerson" });
};
