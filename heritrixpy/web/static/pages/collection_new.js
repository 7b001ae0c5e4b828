import { empty } from "../lib/blocks.js";

export const newCollectionPage = () => empty("Collections");
