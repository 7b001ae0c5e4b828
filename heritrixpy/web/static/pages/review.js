// How the archived pages replay.

import { card, empty } from "../lib/blocks.js";

export const reviewTab = () => card("", empty("Not checked here", "heritrixpy qa checks a job."));
