// The page's own shapes. For the type checker only.

interface VNode {
  type: unknown;
}

/** A string only ever becomes text. */
type Child = VNode | string | false | null | undefined | Child[];

interface Attributes {
  dangerouslySetInnerHTML?: never;
  [name: string]: unknown;
}

interface Context<T> {
  Provider: (props: { value: T }) => Child;
}

/** An address's or a request's parameters. An empty one is left out. */
type Query = Record<string, string | undefined>;

interface Address {
  view: string;
  query: Query;
}

interface Reading<T> {
  data?: T;
  /** Why the newest attempt failed. `data` is then from an earlier one. */
  error?: import("./common/api.js").Refused;
  /** When `data` was read. */
  at?: number;
}

interface Column<Row> {
  name: string;
  cell: (row: Row) => Child;
  /** `number` aligns to the right, and `buttons` hides the name. */
  kind?: "number" | "buttons";
}

/** A form's fields by name, trimmed. */
type Values = Record<string, string>;

type Choices = Record<string, string>;
