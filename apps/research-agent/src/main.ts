import { Command } from "commander";

new Command("research-agent").description("Researches a folder of text files.").parse();
