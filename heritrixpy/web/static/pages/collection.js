import { empty } from "../lib/blocks.js";

export const collectionPage = () => empty("Collections");
