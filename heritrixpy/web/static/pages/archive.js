// What a job has archived.

import { card, empty } from "../lib/blocks.js";

export const waczCard = () => card("Download", empty("Not here", "heritrixpy wacz packs it."));
