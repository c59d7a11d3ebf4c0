/** What Google documents for a call that Gemini did not make, and so did not sign. */
export const PLACEHOLDER = "skip_thought_signature_validator";

const PLACEHOLDERS = [PLACEHOLDER, "context_engineering_is_the_way_to_go"];
const SPELLINGS = new Set<unknown>([...PLACEHOLDERS, ...PLACEHOLDERS.map((text) => btoa(text))]);

export function isPlaceholder(signature: unknown): boolean {
  return SPELLINGS.has(signature);
}
