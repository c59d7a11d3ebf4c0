/** What an agent has to be told. The limits are absent where nothing states them. */
export interface Connection {
  /** The gateway's address, with no `/v1` and no final slash. */
  url: string;
  /** Without one, the settings read `KEY_VARIABLE` when the agent starts. */
  key?: string;
  model: string;
  contextWindow?: number;
  /** The longest prompt that the model takes, which compaction has to keep under. */
  maxInputTokens?: number;
  maxOutputTokens?: number;
}

export const KEY_VARIABLE = "DRAGOMAN_API_KEY";
