import { h } from "preact";
import htm from "htm";

/** Builds elements from a template. A value that is put into it becomes text or a property, never markup. */
export const html = htm.bind(h);
